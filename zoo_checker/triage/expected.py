"""Describes an expected output to bundled/compare.py, which has no numpy."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from zoo_checker.toolchain.tensor_files import layout_text
from zoo_checker.triage.lab import Examined
from zoo_checker.verification.spread import MARGIN
from zoo_checker.verification.tensors import DataSet, Tensor, is_exact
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


def room_for_rounding(
    examined: Examined, data: DataSet, stem: Path
) -> tuple[Sequence[Tensor], dict[int, dict[str, object]]]:
    """Returns the outputs to expect, and by position what rounding may add to their tolerance.

    The script has no reference to judge pieces with. So it expects an answer whose pieces were
    found sound, and gets no room where a wrong piece would hide in it.
    """
    verification, expected = examined.prepared.verification, data.outputs
    judge, finding = verification.judge.of(data), verification.verdict.findings.get(data.name)
    if finding and finding.is_hidden:
        return expected, {}
    if finding and finding.is_rounding and finding.figures and finding.figures.pieces:
        expected = tuple(verification.answers[data.name])
    roundings: dict[int, dict[str, object]] = {}
    sensitivity = judge.sensitivity(data)
    for position, spread in enumerate(sensitivity.spreads or ()):
        if judge.may_round[position] and spread.reference.shape == expected[position].shape:
            file = stem.with_name(f"{stem.name}_{position}.bin")
            file.write_bytes(spread.allowed_by_element.astype("<f8").tobytes())
            too_wide = not judge.is_trusted(position, sensitivity)
            bound = {"elements": file.name, "norm": MARGIN * spread.norm, "too_wide": too_wide}
            roundings[position] = {"rounding": bound}
    return expected, roundings


def tolerances(tensor: Tensor, bounds: Bounds, is_extra: bool) -> dict[str, object]:
    wide = {"atol_of_a_fault": bounds.at_least_the_default(tensor.dtype).atol}
    return asdict(bounds) | (wide if is_extra else {})


def description(tensor: Tensor, bounds: Bounds, is_extra: bool = False) -> dict[str, object]:
    described = tolerances(tensor, bounds, is_extra)
    described |= {"layout": layout_text(tensor), "count": tensor.size}
    described |= {"dtype": tensor.dtype.name, "shape": tensor.shape}
    if code := _CODES.get(tensor.dtype.name):
        return {**described, "code": code}
    # A type of a byte or half of one: the value of each bit pattern.
    is_integer = is_exact(tensor.dtype)
    patterns = np.arange(16 if is_integer else 256, dtype=np.uint8).view(tensor.dtype)
    table = patterns.astype(np.int8 if is_integer else np.float32).tolist()
    return {**described, "code": "nibbles" if is_integer else "table", "table": table}
