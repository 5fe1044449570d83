"""Describes an expected output to bundled/compare.py, which has no numpy."""

from dataclasses import asdict

import numpy as np

from zoo_checker.toolchain.tensor_files import layout_text
from zoo_checker.verification.tensors import Tensor, is_exact
from zoo_checker.verification.tolerance import Bounds

# By the struct module's letters.
_CODES = {
    "bool": "?",
    **{f"int{bits}": code for bits, code in zip((8, 16, 32, 64), "bhiq", strict=True)},
    **{f"uint{bits}": code for bits, code in zip((8, 16, 32, 64), "BHIQ", strict=True)},
    "float16": "e",
    "float32": "f",
    "float64": "d",
    "complex64": "ff",
    "complex128": "dd",
    "bfloat16": "bf16",
}


def description(tensor: Tensor, bounds: Bounds) -> dict[str, object]:
    described = {"layout": layout_text(tensor), "count": tensor.size, **asdict(bounds)}
    if code := _CODES.get(tensor.dtype.name):
        return {**described, "code": code}
    # A type of a byte or half of one: the value of each bit pattern.
    is_integer = is_exact(tensor.dtype)
    patterns = np.arange(16 if is_integer else 256, dtype=np.uint8).view(tensor.dtype)
    table = patterns.astype(np.int8 if is_integer else np.float32).tolist()
    return {**described, "code": "nibbles" if is_integer else "table", "table": table}
