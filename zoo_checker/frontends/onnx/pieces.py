"""Finds where rounding can make an ONNX model jump, and where to cut it into pieces."""

from collections.abc import Collection, Iterator
from math import prod

import onnx
from onnx import TensorProto

from zoo_checker.frontends.model import Piece
from zoo_checker.frontends.onnx.graphs import (
    all_nodes,
    all_tensors,
    arguments,
    nested,
    operator_name,
    read_by,
)
from zoo_checker.verification.spread import MOST_ELEMENTS_LEFT_ALONE

_NARROW = (TensorProto.FLOAT16, TensorProto.BFLOAT16)
_FLOATS = (*_NARROW, TensorProto.FLOAT, TensorProto.DOUBLE)
_QUANTIZERS = ("QuantizeLinear", "DynamicQuantize", "QLinear", "QGemm", "QAttention")
_DECISIONS = frozenset(
    {
        *("ArgMax", "ArgMin", "TopK", "NonMaxSuppression", "Hardmax", "ThresholdedRelu"),
        *("Round", "Floor", "Ceil", "Sign", "Mod"),
        *("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"),
    }
)
# A compiler stores their results anyway, so showing those changes little.
_HEAVY = ("MatMul", "Gemm", "Conv", "ConvTranspose", "Einsum", "Softmax", "LayerNormalization")
_MOST_HEAVY_CUTS = 200
_MOST_FINE_CUTS = 600
_OPERATORS_NAMED = 8


class Dataflow:
    """Of the main graph. A node with a body counts as one."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._nodes = model.graph.node
        self._outputs = [value.name for value in model.graph.output]
        self.is_narrow = _has_narrow_floats(model)
        self._rounded = _rounded_values(model.graph)
        self._steps = [node for node in self._nodes if self._is_step(node)]
        self._makers = {
            name: n for n, node in enumerate(self._nodes) for name in node.output if name
        }

    @property
    def has_steps(self) -> bool:
        return bool(self._steps)

    def outputs_behind_steps(self) -> frozenset[int]:
        behind = {name for node in self._steps for name in node.output}
        for node in self._nodes:
            if not behind.isdisjoint(read_by(node)):
                behind.update(node.output)
        return frozenset(n for n, name in enumerate(self._outputs) if name in behind)

    def cuts(self, typed: Collection[str]) -> list[str]:
        """The inner values to show: both sides of each step, and the results of heavy nodes."""
        inner = self._inner(typed)
        heavy = [name for name in inner if self._nodes[self._makers[name]].op_type in _HEAVY]
        spaced = heavy or ([] if self._steps else inner)
        chosen = {name for node in self._steps for name in (*node.input, *node.output)}
        chosen.update(spaced[:: len(spaced) // _MOST_HEAVY_CUTS + 1])
        return [name for name in inner if name in chosen]

    def fine_cuts(self, typed: Collection[str]) -> list[str]:
        """Every inner value that is computed from the inputs; in a large model, evenly spaced."""
        inner = self._inner(typed)
        chosen = {*self.cuts(typed), *inner[:: len(inner) // _MOST_FINE_CUTS + 1]}
        return [name for name in inner if name in chosen]

    def _inner(self, typed: Collection[str]) -> list[str]:
        # One that nothing reads, such as Dropout's mask, has no part in any answer.
        read = {name for node in self._nodes for name in read_by(node)}
        usable = self._rounded.intersection(typed, self._makers, read).difference(self._outputs)
        return [name for name in self._makers if name in usable]

    def pieces(self, cuts: Collection[str]) -> list[Piece]:
        ends = {*cuts, *self._outputs}
        return [self._piece(name, ends) for name in self._makers if name in ends]

    def _piece(self, value: str, ends: Collection[str]) -> Piece:
        last = self._makers[value]
        nodes, pending = set(), [last]
        while pending:
            if (position := pending.pop()) not in nodes:
                nodes.add(position)
                read = (name for name in read_by(self._nodes[position]) if name not in ends)
                pending += [self._makers[name] for name in read if name in self._makers]
        node, ordered = self._nodes[last], sorted(nodes)
        computing = (self._nodes[n] for n in ordered if self._rounded & {*self._nodes[n].output})
        operators = list(dict.fromkeys(one.op_type for one in computing))[-_OPERATORS_NAMED:]
        among = f" ({', '.join(operators)})" if operators[1:] else ""
        description = f"node {last}, {node.op_type} {node.name or value!r}{among}"
        is_quantized = node.op_type.startswith(_QUANTIZERS)
        named = operator_name(node), node.name or value
        return Piece(value, description, tuple(ordered), is_quantized, *named)

    def _is_step(self, outer: onnx.NodeProto) -> bool:
        return not self._rounded.isdisjoint(read_by(outer)) and any(
            node.op_type.startswith(_QUANTIZERS)
            or node.op_type in _DECISIONS
            or any(kind not in _FLOATS for kind in _cast_to(node))
            for node in nested([outer])
        )


def _rounded_values(graph: onnx.GraphProto) -> set[str]:
    """The values that follow from the inputs by inexact arithmetic: not shapes, and not masks."""
    from_inputs = {value.name for value in arguments(graph)}
    inexact = {v.name for v in arguments(graph) if v.type.tensor_type.elem_type in _FLOATS}
    inexact.update(tensor.name for tensor in graph.initializer if _is_weight(tensor))
    for node in graph.node:
        if node.op_type in ("Shape", "Size"):
            continue
        read = read_by(node)
        if not from_inputs.isdisjoint(read):
            from_inputs.update(node.output)
        is_source = node.op_type.startswith(("Dequantize", *_QUANTIZERS)) or any(
            _is_weight(attribute.t) for attribute in node.attribute
        )
        if is_source or not inexact.isdisjoint(read):
            inexact.update(node.output)
            if is_source:
                # A quantized input is exact, but what is made of it is not.
                inexact.update(from_inputs.intersection(read))
    return (from_inputs & inexact) - {""}


def _is_weight(tensor: TensorProto) -> bool:
    return tensor.data_type in _FLOATS and prod(tensor.dims) > MOST_ELEMENTS_LEFT_ALONE


def _cast_to(node: onnx.NodeProto) -> Iterator[int]:
    return (one.i for one in node.attribute if node.op_type == "Cast" and one.name == "to")


def _has_narrow_floats(model: onnx.ModelProto) -> bool:
    kinds = {value.type.tensor_type.elem_type for value in model.graph.input}
    # Weights that are only stored in 16 bits, and cast before use, do not count.
    used = {name for node in all_nodes(model) if node.op_type != "Cast" for name in node.input}
    kinds.update(t.data_type for t in all_tensors(model) if t.name in used)
    for node in all_nodes(model):
        if node.op_type == "Constant" and node.output[0] in used:
            kinds.add(node.attribute[0].t.data_type)
    kinds.update(kind for node in all_nodes(model) for kind in _cast_to(node))
    return not kinds.isdisjoint(_NARROW)
