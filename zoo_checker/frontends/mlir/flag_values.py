"""A tensor as iree-run-module takes it in a flag: `2xi32=1 2`, `2xf32=@x.bin` or `@x.npy`."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from zoo_checker.toolchain.tensor_files import bits_of, element_type, from_raw_bytes, require_size
from zoo_checker.verification.headers import outline_of
from zoo_checker.verification.matching import Stored
from zoo_checker.verification.stored import reading, stored_in
from zoo_checker.verification.tensors import Tensor, is_exact

_VALUE = re.compile(r"(?P<sizes>(?:\d+x)*)(?P<element>\w+)(?:=(?P<content>.*))?")
_OCTAL = re.compile(r"[+-]?0\d+")


def stored_of(value: str, folder: Path) -> Stored:
    """Raises ValueError, OverflowError or OSError if it cannot be read."""
    if value.startswith("@"):
        return stored_in(folder / value[1:])
    found = _VALUE.fullmatch(value)
    dtype = element_type(found["element"]) if found else None
    if not found or dtype is None:
        raise ValueError("it is not like 3x4xf32=@input_0.bin")
    shape, content = tuple(map(int, found["sizes"].split("x")[:-1])), found["content"] or "0"
    if content.startswith("@"):
        return _in_raw_file(folder / content[1:], shape, dtype)
    words = re.findall(r"[^\s,\[\]]+", content)
    typed = _numbers(words, dtype)
    # A view without memory of its own, where one number is to fill the shape.
    tensor = np.broadcast_to(typed[0], shape) if typed.size == 1 else typed.reshape(shape)
    # Rules 1 took octal for decimal, and rounded what no int64 holds.
    is_odd = (abs(_integer(w)) >= (8 if _OCTAL.fullmatch(w) else 2**63) for w in words)
    return Stored(value, 0, "", tensor, tensor.copy, is_exact(dtype) and any(is_odd))


def _in_raw_file(file: Path, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Stored:
    require_size(file.stat().st_size, shape, dtype)
    load = reading(file)(lambda: from_raw_bytes(file.read_bytes(), shape, dtype))
    return Stored(str(file), 0, "", outline_of(shape, dtype), load)


def _numbers(words: list[str], dtype: np.dtype[Any]) -> Tensor:
    # For these types, iree-run-module takes a word of the right length for the element's bytes.
    as_bytes = re.compile(f"[0-9a-fA-F]{{{2 * dtype.itemsize}}}")
    if (bits_of(dtype) == 4 or dtype.kind == "c") and any(map(as_bytes.fullmatch, words)):
        raise ValueError("iree-run-module would read that as bytes; give the values as @FILE")
    if not is_exact(dtype):
        with np.errstate(over="ignore"):
            return np.array([float(word) for word in words]).astype(dtype)
    # As Python's integers, since numpy would make floats of large ones beside small ones.
    numbers, bits = list(map(_integer, words)), 1 if dtype == np.bool_ else bits_of(dtype)
    if not all(-(2 ** (bits - 1)) <= number < 2**bits for number in numbers):
        raise ValueError(f"a value does not fit {bits} bit(s)")
    return np.array([number % 2**bits for number in numbers], np.uint64).astype(dtype)


def _integer(word: str) -> int:
    """As C reads it, and so iree-run-module."""
    return int(word, 8 if _OCTAL.fullmatch(word) else 0)
