"""Makes a model, with its data set, of any of a graph's nodes."""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from zoo_checker.frontends.onnx.graphs import called_functions, operator_name, read_by
from zoo_checker.frontends.onnx.importing import MODEL_FILE
from zoo_checker.frontends.onnx.likeness import constant_kind, node_kind, value_kind
from zoo_checker.frontends.onnx.model import slot_of
from zoo_checker.frontends.onnx.tracing import Trace
from zoo_checker.verification.stored import write_set
from zoo_checker.verification.tensors import DataSet, Interface, Tensor

# Before it, an initializer had to be an input too.
_LEAST_IR_VERSION = 4
# As a share of a tensor's small values; not of its largest, which may be a mask's -1e9.
_NOISE = {"float64": 5e-13, "float32": 3e-4, "float16": 0.1, "bfloat16": 0.5}
_SMALL_PERCENTILE = 10
_OF_THE_SHAPE = ("Shape", "Size")


class Cutter:
    """Nodes go by their position. Constants are not among them: they come with their users."""

    def __init__(self, path: Path, trace: Trace) -> None:
        self._model, self._trace = onnx.load(path), trace
        graph = self._model.graph
        self._weights = {tensor.name: tensor for tensor in graph.initializer}
        self._constants: dict[str, onnx.NodeProto] = {}
        self._reads: dict[int, list[str]] = {}
        for position, node in enumerate(graph.node):
            if operator_name(node) != "Constant":
                self._reads[position] = read_by(node)
            elif node.attribute and node.attribute[0].HasField("t"):
                self._weights[node.output[0]] = node.attribute[0].t
            else:
                self._constants[node.output[0]] = node
        self.nodes = tuple(self._reads)
        # With the constants, as positions count them.
        self.total = len(graph.node)
        self._makers = {name: node for node in self.nodes for name in self.outputs(node)}
        # What the compiler can foresee must not turn into an input, which it may reject.
        self._foreseeable = {*self._weights, *self._constants}
        self._kinds: dict[str, Hashable] = {}
        for position, read in self._reads.items():
            if self.operator(position) in _OF_THE_SHAPE or (read and self._foreseeable >= {*read}):
                self._foreseeable.update(self.outputs(position))
        self._final = {value.name for value in graph.output}
        self._declared = {v.name: v for v in (*graph.value_info, *graph.input, *graph.output)}
        self._edges = {*self._declared, *(name for node in graph.node for name in node.output)}

    def operator(self, node: int) -> str:
        return operator_name(self._model.graph.node[node])

    def name(self, node: int) -> str:
        proto = self._model.graph.node[node]
        return proto.name or proto.output[0]

    def outputs(self, node: int) -> list[str]:
        return list(filter(None, self._model.graph.node[node].output))

    def is_foreseeable(self, node: int) -> bool:
        return self._foreseeable.issuperset(self.outputs(node))

    def ancestors(
        self, nodes: Sequence[int], *, foreseeable: bool = False, avoiding: Iterable[int] = ()
    ) -> Iterator[int]:
        """Yields the nodes that feed these, the nearest first.

        With `foreseeable`, only those that compute their operands from weights and shapes.
        """
        seen, pending = {*nodes, *avoiding}, deque(nodes)
        while pending:
            for name in self._reads[pending.popleft()]:
                maker = self._makers.get(name)
                is_wanted = not foreseeable or name in self._foreseeable
                if maker is not None and maker not in seen and is_wanted:
                    seen.add(maker)
                    pending.append(maker)
                    yield maker

    def user_of_untyped(self, node: int) -> int | None:
        """Returns a node that reads an output for which the importer had no whole type."""
        untyped = {name for name in self.outputs(node) if not self._is_typed(name)}
        return next((n for n, read in self._reads.items() if untyped.intersection(read)), None)

    def _is_typed(self, edge: str) -> bool:
        known = self._trace.types.get(edge) or self._declared.get(edge)
        return known is not None and slot_of(known).shape is not None

    def kind(self, node: int) -> Hashable:
        """Returns a key that is equal for nodes which the compiler is likely to treat alike."""
        proto = self._model.graph.node[node]
        edges = (*proto.input, *self._reads[node][len(proto.input) :], None, *proto.output)
        return node_kind(proto, self._model), tuple(e and self._edge_kind(e) for e in edges)

    def _edge_kind(self, edge: str) -> Hashable:
        if edge not in self._kinds:
            if edge in self._weights:
                self._kinds[edge] = constant_kind(self._weights[edge])
            else:
                value = self._value(edge)
                known = edge in self._foreseeable, self._is_typed(edge)
                self._kinds[edge] = known, value_kind(self._type(edge, value), value)
        return self._kinds[edge]

    def write(
        self, nodes: Sequence[int], folder: Path, *, fold: bool, shown: Sequence[int] = ()
    ) -> dict[str, float] | None:
        """Returns the noise to allow in each new output; None if an edge's type is unknown.

        With `fold`, cut edges that follow from weights and shapes become weights, not inputs.
        With `shown`, only those nodes give outputs.
        """
        made = [name for node in nodes for name in self.outputs(node)]
        read = dict.fromkeys(name for node in nodes for name in self._reads[node])
        taken = [name for name in read if name not in made]
        stored = self._weights.keys() | self._constants.keys()
        cut = [name for name in taken if name in self._edges and name not in stored]
        given = self._outputs_of(shown, set()) if shown else self._outputs_of(nodes, set(read))
        values = {name: self._value(name) for name in (*cut, *given)}
        weights = self._weights | {
            name: numpy_helper.from_array(value)
            for name in cut
            if fold and name in self._foreseeable and (value := values[name]) is not None
        }
        fed = [name for name in cut if name not in weights]
        types = {name: self._type(name, value) for name, value in values.items()}
        inputs, outputs = ([t for name in names if (t := types[name])] for names in (fed, given))
        if len(inputs) < len(fed) or not outputs:
            return None

        graph = helper.make_graph(
            [self._constants[name] for name in taken if name in self._constants]
            + [self._model.graph.node[node] for node in nodes],
            self._model.graph.name,
            inputs,
            outputs,
            # Inner edges are left as the model has them: a missing type may be the very cause.
            value_info=[self._declared[n] for n in made if n in self._declared and n not in given],
        )
        for name in taken:
            if name in weights:
                graph.initializer.append(weights[name])
                graph.initializer[-1].name = name
        model = helper.make_model(
            graph,
            opset_imports=self._model.opset_import,
            functions=called_functions(graph.node, self._model),
            ir_version=max(self._model.ir_version, _LEAST_IR_VERSION),
        )
        onnx.save(model, folder / MODEL_FILE)

        known = {name: value for name, value in values.items() if value is not None}
        if all(edge.name in known for edge in (*inputs, *outputs)):
            interface = Interface(tuple(map(slot_of, inputs)), tuple(map(slot_of, outputs)))
            fed_with, gives = (
                tuple(known[edge.name] for edge in side) for side in (inputs, outputs)
            )
            data = DataSet("", fed_with, gives, is_extra=self._trace.is_extra)
            write_set(folder / "test_data_set_0", interface, data)
        return {n: _noise(known[n]) for n in given if n in known and n not in self._final}

    def _outputs_of(self, nodes: Sequence[int], read_inside: set[str]) -> list[str]:
        """What the rest of the model needs of them; and what would otherwise be dead code."""
        inside = set(nodes)
        needed = self._final.union(*(r for node, r in self._reads.items() if node not in inside))
        outputs = []
        for node in nodes:
            own = self.outputs(node)
            is_dead = needed.isdisjoint(own) and read_inside.isdisjoint(own)
            outputs += own[:1] if is_dead else [name for name in own if name in needed]
        return outputs

    def _value(self, edge: str) -> Tensor | None:
        value, known = (
            self._trace.value(edge),
            self._trace.types.get(edge) or self._declared.get(edge),
        )
        dtype = slot_of(known).dtype if known else None
        if value is None or dtype is None or not dtype.name.startswith("float8"):
            return value
        # onnxruntime hands 8-bit floats out as bytes.
        return value.view(dtype) if value.itemsize == 1 else value

    def _type(self, edge: str, value: Tensor | None) -> onnx.ValueInfoProto | None:
        """As the importer saw it, dynamic sizes included, if that was a whole type."""
        known = self._trace.types.get(edge) or self._declared.get(edge)
        if value is None:
            return known
        if known and (slot := slot_of(known)).shape is not None and slot.accepts(value):
            return known
        element = numpy_helper.from_array(value.ravel()[:0]).data_type
        return helper.make_tensor_value_info(edge, element, value.shape)


def _noise(value: Tensor) -> float:
    """An inner value near zero carries the rounding errors of the ones that made it."""
    if value.dtype.name not in _NOISE:
        return 0
    sizes = np.abs(value.astype(np.float64))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    small = np.percentile(sizes, _SMALL_PERCENTILE, method="lower") if sizes.size else 0
    return _NOISE[value.dtype.name] * float(small)
