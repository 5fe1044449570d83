"""What makes two nodes alike to a compiler: all but their names, weights and exact sizes."""

from collections.abc import Hashable
from math import prod

import onnx
from onnx import numpy_helper

from zoo_checker.frontends.onnx.graphs import DEFAULT_DOMAINS, called_functions, operator_name
from zoo_checker.frontends.onnx.model import slot_of
from zoo_checker.verification.spread import MOST_ELEMENTS_LEFT_ALONE
from zoo_checker.verification.tensors import Tensor

# Constants up to this size are axes, steps and exponents, whose values choose the lowering.
_SMALL = 4


def node_kind(node: onnx.NodeProto, model: onnx.ModelProto) -> Hashable:
    domains = DEFAULT_DOMAINS if node.domain in DEFAULT_DOMAINS else (node.domain,)
    opsets = tuple(opset.version for opset in model.opset_import if opset.domain in domains)
    parts = (*sorted(node.attribute, key=lambda one: one.name), *called_functions([node], model))
    return operator_name(node), opsets, tuple(part.SerializeToString() for part in parts)


def constant_kind(tensor: onnx.TensorProto) -> Hashable:
    values: list[object] = []
    if prod(tensor.dims) <= MOST_ELEMENTS_LEFT_ALONE:
        values = numpy_helper.to_array(tensor).ravel().tolist()
    return tensor.data_type, tuple(min(n, 2) for n in tensor.dims), tuple(map(_rough, values))


def value_kind(declared: onnx.ValueInfoProto | None, value: Tensor | None) -> Hashable:
    """Tells sizes of 0 and 1 from larger ones, and dynamic sizes from fixed ones."""
    if declared is None:
        return None
    slot = slot_of(declared)
    fixed = tuple(min(n, 2) if isinstance(n, int) else None for n in slot.shape or ())
    actual = None if value is None else tuple(min(n, 2) for n in value.shape)
    return slot.kind, str(slot.dtype), fixed, actual


def _rough(value: object) -> Hashable:
    if not isinstance(value, int | float):
        return None
    return value if abs(value) <= _SMALL and value == int(value) else ("below", "above")[value > 0]
