"""Finds the outputs whose values no reference can predict."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import numpy_helper

from zoo_checker.frontends.onnx.graphs import called_functions, nested, operator_name, read_by
from zoo_checker.verification.tensors import Tensor

_ALWAYS_RANDOM = frozenset(
    {
        "Bernoulli",
        "Multinomial",
        "RandomNormal",
        "RandomNormalLike",
        "RandomUniform",
        "RandomUniformLike",
    }
)

_SHAPED_BY_VALUES = frozenset({"Compress", "NonMaxSuppression", "NonZero", "Range", "Unique"})
_READS_ONLY_THE_SHAPE = frozenset({"Shape", "Size"})


@dataclass(frozen=True)
class Randomness:
    """One random node, and the positions of the model's outputs that depend on it."""

    operator: str
    outputs: frozenset[int]
    # Whether even the shapes of those outputs may be random.
    varies_shapes: bool
    # Dropout is not random if either of these values, its ratio or training mode, is zero.
    switches: tuple[str, ...] = ()

    def is_active(self, inputs: Mapping[str, Tensor]) -> bool:
        return all(np.any(inputs[name]) for name in self.switches if name in inputs)


def find_randomness(model: onnx.ModelProto) -> tuple[Randomness, ...]:
    found = []
    for position, outer in enumerate(model.graph.node):
        for node in _with_callees(outer, model):
            operator, switches = operator_name(node), tuple(node.input[1:3])
            if operator in _ALWAYS_RANDOM:
                found.append(Randomness(operator, *_reach_of(position, model.graph)))
            elif operator == "Dropout" and _may_be_training(switches, model.graph):
                found.append(Randomness(operator, *_reach_of(position, model.graph), switches))
    return tuple(found)


def _with_callees(node: onnx.NodeProto, model: onnx.ModelProto) -> Iterator[onnx.NodeProto]:
    called = called_functions([node], model)
    return nested([node, *(inner for function in called for inner in function.node)])


def _may_be_training(switches: tuple[str, ...], graph: onnx.GraphProto) -> bool:
    if len(switches) < 2 or not switches[1]:
        return False
    constants = [tensor for tensor in graph.initializer if tensor.name in switches]
    for node in nested(graph.node):
        if node.op_type == "Constant" and node.output[0] in switches:
            constants += [attribute.t for attribute in node.attribute if attribute.HasField("t")]
    return all(
        numpy_helper.to_array(constant).any()
        for constant in constants
        if math.prod(constant.dims) == 1 and not constant.external_data
    )


def _reach_of(position: int, graph: onnx.GraphProto) -> tuple[frozenset[int], bool]:
    random = set(graph.node[position].output) - {""}
    varies_shapes = False
    for node in graph.node[position + 1 :]:
        reads_random = not random.isdisjoint(read_by(node))
        if reads_random and (varies_shapes or node.op_type not in _READS_ONLY_THE_SHAPE):
            random.update(filter(None, node.output))
            varies_shapes |= node.op_type in _SHAPED_BY_VALUES
    outputs = frozenset(n for n, output in enumerate(graph.output) if output.name in random)
    return outputs, varies_shapes and bool(outputs)
