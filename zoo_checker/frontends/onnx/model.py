"""What the pipeline needs to know of an ONNX model, without its weights."""

from dataclasses import dataclass, replace
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx import helper

from zoo_checker.errors import NotChecked
from zoo_checker.frontends.model import Model
from zoo_checker.frontends.onnx.graphs import (
    DEFAULT_DOMAINS,
    all_nodes,
    all_tensors,
    arguments,
    operator_name,
)
from zoo_checker.frontends.onnx.randomness import Randomness, find_randomness
from zoo_checker.lfs import refuse_pointer
from zoo_checker.results import Reason, Reference
from zoo_checker.toolchain.signatures import ModelContents
from zoo_checker.verification.tensors import DataSet, Dimension, Interface, Slot

_RESHAPES = ("Identity", "Reshape", "Squeeze", "Unsqueeze", "Flatten")
_PASSES_INDICES_ON = (*_RESHAPES, "Cast")
_KEEPS_VALUES = (*_RESHAPES, "Transpose")


@dataclass(frozen=True, kw_only=True)
class Graph(Model):
    opsets: tuple[tuple[str, int], ...]
    randomness: tuple[Randomness, ...]
    declares_inner_shapes: bool = False

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in (self.path, *self.companions))

    def random_outputs(self, data: DataSet) -> dict[int, str]:
        inputs = self.interface.by_name(data.inputs)
        active = [source for source in self.randomness if source.is_active(inputs)]
        if any(source.varies_shapes for source in active):
            raise NotChecked(
                Reason.UNSUPPORTED, "it compiles, but even the shapes of its outputs are random"
            )
        return {position: source.operator for source in active for position in source.outputs}


def load_proto(path: Path) -> onnx.ModelProto:
    refuse_pointer(path, Reason.MODEL)
    try:
        proto = onnx.ModelProto.FromString(path.read_bytes())
    except DecodeError as error:
        raise NotChecked(Reason.MODEL, f"{path} is truncated or not an ONNX model") from error
    if not proto.graph.output:
        raise NotChecked(Reason.MODEL, f"{path} is empty, or a model with no output to check")
    if "\0" in str(proto.graph.name):
        raise NotChecked(Reason.MODEL, f"{path} has a NUL in its graph's name")
    return proto


def inspect_model(path: Path) -> Graph:
    proto = load_proto(path)
    rows, quantized = _table_rows(proto.graph), _quantized_values(proto.graph)
    inputs = (
        replace(slot_of(v), rows=rows.get(v.name), is_quantized=v.name in quantized)
        for v in arguments(proto.graph)
    )
    interface = Interface(tuple(inputs), tuple(map(slot_of, proto.graph.output)))
    return Graph(
        path=path,
        function=proto.graph.name,
        interface=interface,
        ingredients=_contents(proto, interface),
        opsets=tuple((opset.domain, opset.version) for opset in proto.opset_import),
        companions=_external_data(proto, path),
        reference=Reference.ONNXRUNTIME,
        randomness=find_randomness(proto),
        declares_inner_shapes=bool(proto.graph.value_info),
    )


def _table_rows(graph: onnx.GraphProto) -> dict[str, int]:
    """For each value that serves as indices, the rows of the smallest table that it looks into."""
    tables = {tensor.name: tensor.dims for tensor in graph.initializer if tensor.dims}
    origins: dict[str, str] = {}
    rows: dict[str, int] = {}
    for node in graph.node:
        if node.op_type in _PASSES_INDICES_ON and node.input[:1]:
            origins |= dict.fromkeys(node.output, origins.get(node.input[0], node.input[0]))
        elif node.op_type == "Gather" and node.input[1:]:
            by_rows = not any(attribute.i for attribute in node.attribute)
            count = tables[node.input[0]][0] if by_rows and node.input[0] in tables else 2
            origin = origins.get(node.input[1], node.input[1])
            rows[origin] = min(count, rows.get(origin, count))
    return rows


def _quantized_values(graph: onnx.GraphProto) -> set[str]:
    """Those that are dequantized, also after a change of shape.

    Not the inputs of integer products: without VNNI, onnxruntime overflows on large ones.
    """
    found: set[str] = set()
    for node in reversed(graph.node):
        is_passed_on = node.op_type in _KEEPS_VALUES and not found.isdisjoint(node.output)
        if is_passed_on or node.op_type == "DequantizeLinear":
            found.update(node.input[:1])
    return found


def _contents(proto: onnx.ModelProto, interface: Interface) -> ModelContents:
    local = {(function.domain, function.name) for function in proto.functions}
    defined = {
        operator_name(node): onnx.defs.has(
            node.op_type, "" if node.domain in DEFAULT_DOMAINS else node.domain
        )
        for node in all_nodes(proto)
        if (node.domain, node.op_type) not in local
    }
    return ModelContents(
        operators=tuple(sorted(defined)),
        undefined_operators=tuple(name for name, known in defined.items() if not known),
        local_functions=tuple(f"{domain}::{name}" for domain, name in sorted(local)),
        containers=tuple(slot.kind for slot in interface.slots if slot.dtype is None),
    )


def _kind(declared: onnx.TypeProto) -> str:
    kind = (declared.WhichOneof("value") or "untyped value").removesuffix("_type")
    if kind in ("sequence", "optional"):
        return f"{kind} of {_kind(getattr(declared, f'{kind}_type').elem_type)}"
    return kind


def slot_of(value: onnx.ValueInfoProto) -> Slot:
    kind = _kind(value.type)
    tensor = value.type.tensor_type
    if kind != "tensor":
        return Slot(value.name, None, None, kind)
    if tensor.elem_type == onnx.TensorProto.STRING:
        return Slot(value.name, None, None, "string tensor")
    if tensor.elem_type not in helper.get_all_tensor_dtypes():
        return Slot(value.name, None, None, "tensor of unknown type")
    shape = tuple(map(_dimension, tensor.shape.dim)) if tensor.HasField("shape") else None
    return Slot(value.name, helper.tensor_dtype_to_np_dtype(tensor.elem_type), shape)


def _dimension(dimension: onnx.TensorShapeProto.Dimension) -> Dimension:
    # Some exporters write -1 for a dynamic size.
    if dimension.HasField("dim_value") and dimension.dim_value >= 0:
        return int(dimension.dim_value)
    return dimension.dim_param or None


def external_locations(proto: onnx.ModelProto, path: Path) -> list[str]:
    locations = {
        entry.value
        for tensor in all_tensors(proto)
        if tensor.data_location == onnx.TensorProto.EXTERNAL
        for entry in tensor.external_data
        if entry.key == "location"
    }
    for location in locations:
        if Path(location).is_absolute() or ".." in Path(location).parts:
            raise NotChecked(Reason.MODEL, f"{path} keeps weights outside its folder: {location}")
    return sorted(locations)


def _external_data(proto: onnx.ModelProto, path: Path) -> tuple[Path, ...]:
    locations = external_locations(proto, path)
    for location in locations:
        if not (path.parent / location).is_file():
            raise NotChecked(Reason.MODEL, f"{path} needs the missing {path.parent / location}")
        refuse_pointer(path.parent / location, Reason.MODEL)
    return tuple(path.parent / location for location in locations)
