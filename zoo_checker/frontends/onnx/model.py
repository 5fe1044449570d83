"""What the pipeline needs to know of an ONNX model, without its weights."""

from dataclasses import dataclass
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx import helper

from zoo_checker.errors import NotChecked
from zoo_checker.frontends.onnx.graphs import (
    DEFAULT_DOMAINS,
    all_nodes,
    all_tensors,
    arguments,
    operator_name,
)
from zoo_checker.frontends.onnx.randomness import Randomness, find_randomness
from zoo_checker.lfs import refuse_pointer
from zoo_checker.results import Reason
from zoo_checker.toolchain.signatures import Ingredients
from zoo_checker.verification.tensors import DataSet, Dimension, Interface, Slot


@dataclass(frozen=True)
class Model:
    path: Path
    function: str
    interface: Interface
    ingredients: Ingredients
    opsets: tuple[tuple[str, int], ...]
    external_data: tuple[Path, ...]
    randomness: tuple[Randomness, ...]

    def random_outputs(self, data: DataSet) -> dict[int, str]:
        """For each output that is random with these inputs, the operator that makes it so."""
        names = (slot.name for slot in self.interface.inputs)
        inputs = dict(zip(names, data.inputs, strict=True))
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


def inspect_model(path: Path) -> Model:
    proto = load_proto(path)
    interface = Interface(
        tuple(map(slot_of, arguments(proto.graph))), tuple(map(slot_of, proto.graph.output))
    )
    return Model(
        path=path,
        function=proto.graph.name,
        interface=interface,
        ingredients=_ingredients(proto, interface),
        opsets=tuple((opset.domain, opset.version) for opset in proto.opset_import),
        external_data=_external_data(proto, path),
        randomness=find_randomness(proto),
    )


def _ingredients(proto: onnx.ModelProto, interface: Interface) -> Ingredients:
    local = {(function.domain, function.name) for function in proto.functions}
    defined = {
        operator_name(node): onnx.defs.has(
            node.op_type, "" if node.domain in DEFAULT_DOMAINS else node.domain
        )
        for node in all_nodes(proto)
        if (node.domain, node.op_type) not in local
    }
    return Ingredients(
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


def _external_data(proto: onnx.ModelProto, path: Path) -> tuple[Path, ...]:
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
        if not (path.parent / location).is_file():
            raise NotChecked(Reason.MODEL, f"{path} needs the missing {path.parent / location}")
        refuse_pointer(path.parent / location, Reason.MODEL)
    return tuple(path.parent / location for location in sorted(locations))
