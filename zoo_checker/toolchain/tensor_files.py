"""Tensors on their way into and out of iree-run-module.

Inputs go as raw bytes, which serves every type. Outputs come as .npy, whose header gives shape
and type. For the types that .npy lacks they come as raw bytes, and a second run prints the rest.
"""

import ast
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from onnx import helper, numpy_helper

from zoo_checker.verification.tensors import Tensor, with_plain_booleans

PRINT_LAYOUTS = "--output_max_element_count=0"

# IREE's integers have no sign, so signed and unsigned types share a name.
_WITH_NPY = {
    np.dtype(np.bool_): "i1",
    **{np.dtype(f"{sign}int{bits}"): f"i{bits}" for sign in ("u", "") for bits in (8, 16, 32, 64)},
    **{np.dtype(f"float{bits}"): f"f{bits}" for bits in (16, 32, 64)},
}
_ELEMENTS: dict[np.dtype[Any], str] = {
    **_WITH_NPY,
    np.dtype(np.complex64): "cf64",
    np.dtype(np.complex128): "cf128",
    np.dtype(ml_dtypes.bfloat16): "bf16",
    np.dtype(ml_dtypes.float8_e4m3fn): "f8E4M3FN",
    np.dtype(ml_dtypes.float8_e4m3fnuz): "f8E4M3FNUZ",
    np.dtype(ml_dtypes.float8_e5m2): "f8E5M2",
    np.dtype(ml_dtypes.float8_e5m2fnuz): "f8E5M2FNUZ",
    np.dtype(ml_dtypes.float8_e8m0fnu): "f8E8M0FNU",
    np.dtype(ml_dtypes.uint4): "i4",
    np.dtype(ml_dtypes.int4): "i4",
}
_DTYPES = {element: dtype for dtype, element in _ELEMENTS.items()}
_PRINTED_LAYOUT = re.compile(r"^result\[\d+\]: hal\.buffer_view\n((?:\d+x)*)(\w+)=", re.MULTILINE)


class UnreadableOutput(Exception):
    """The runtime exited cleanly, but what it wrote is not a tensor."""


@dataclass(frozen=True)
class Layout:
    shape: tuple[int, ...]
    element: str


def can_pass(dtype: np.dtype[Any] | None) -> bool:
    return dtype is not None and dtype in _ELEMENTS


def element_type(name: str) -> np.dtype[Any] | None:
    """By MLIR's name for it, or the runtime's. An integer with no sign counts as signed."""
    name = {"complex<f32>": "cf64", "complex<f64>": "cf128"}.get(name, name)
    of_width = [dtype for dtype, known in _ELEMENTS.items() if known == name.lstrip("su")]
    return of_width[0 if name.startswith("u") else -1] if of_width else None


def bits_of(dtype: np.dtype[Any]) -> int:
    """Of an element in a raw file."""
    return 4 if _ELEMENTS.get(dtype) == "i4" else 8 * dtype.itemsize


def require_size(size: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    if size != (math.prod(shape) * bits_of(dtype) + 7) // 8:
        raise ValueError("holds another number of bytes than its shape needs")


def from_raw_bytes(raw: bytes | memoryview, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Tensor:
    require_size(len(raw), shape, dtype)
    if bits_of(dtype) == 4:
        data_type = helper.np_dtype_to_tensor_dtype(dtype)
        packed = onnx.TensorProto(dims=shape, data_type=data_type, raw_data=bytes(raw))
        return numpy_helper.to_array(packed)
    return with_plain_booleans(np.frombuffer(raw, dtype).reshape(shape))


def layout_text(tensor: Tensor) -> str:
    return "x".join([*map(str, tensor.shape), _ELEMENTS[tensor.dtype]])


def raw_bytes(tensor: Tensor) -> bytes:
    """IREE packs 4-bit integers as ONNX does."""
    is_packed = bits_of(tensor.dtype) == 4
    return numpy_helper.from_array(tensor).raw_data if is_packed else tensor.tobytes()


def write_input(tensor: Tensor, folder: Path, name: str) -> str:
    """Writes the tensor and returns the flag that passes it."""
    if tensor.size == 0:
        return f"--input={layout_text(tensor)}="
    (folder / name).write_bytes(raw_bytes(tensor))
    return f"--input={layout_text(tensor)}=@{name}"


def output_suffix(expected: Sequence[Tensor]) -> str:
    return ".npy" if all(tensor.dtype in _WITH_NPY for tensor in expected) else ".bin"


def printed_layouts(output: str) -> list[Layout]:
    return [
        Layout(tuple(map(int, sizes.split("x")[:-1])), re.sub(r"^[su]i", "i", element))
        for sizes, element in _PRINTED_LAYOUT.findall(output)
    ]


def read_output(file: Path, layout: Layout | None, expected: np.dtype[Any]) -> Tensor:
    """`expected` only supplies the sign that IREE leaves out. `layout` is for raw files."""
    if not file.is_file():
        raise UnreadableOutput("was not written")
    content = file.read_bytes()
    layout, raw = (layout, memoryview(content)) if layout else _split_npy(content)
    dtype = expected if _ELEMENTS[expected] == layout.element else _DTYPES.get(layout.element)
    if dtype is None:
        raise UnreadableOutput(f"has the unknown element type {layout.element}")
    try:
        return from_raw_bytes(raw, layout.shape, dtype)
    except ValueError as error:
        raise UnreadableOutput(str(error)) from error


def _split_npy(content: bytes) -> tuple[Layout, memoryview]:
    """By hand, as numpy would reject or misread what IREE writes for an unexpected type."""
    start, end = content.find(b"{"), content.find(b"\n", 12)
    try:
        header = ast.literal_eval(content[start:end].decode().strip())
        shape, dtype = tuple(header["shape"]), np.dtype(header["descr"])
        return Layout(shape, _ELEMENTS[dtype]), memoryview(content)[end + 1 :]
    except (KeyError, SyntaxError, TypeError, ValueError) as error:
        raise UnreadableOutput("is not a sound .npy file") from error
