"""Compares one output with its reference."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from zoo_checker.results import Mismatch, WrongElement
from zoo_checker.verification.tensors import Tensor, is_exact, type_text
from zoo_checker.verification.tolerance import Bounds

_WORST_SHOWN = 5
_THREE_DIGITS_UP = Context(prec=3, rounding=ROUND_CEILING)


@dataclass(frozen=True)
class Comparison:
    mismatch: Mismatch | None
    max_abs_error: float | None = None
    # For a match: the largest share that an error took of what was allowed.
    tolerance_used: float | None = None


def compare(
    actual: Tensor, expected: Tensor, bounds: Bounds | None, *, data_set: str, output: str
) -> Comparison:
    """With no bounds, only shape and element type are compared."""
    if actual.dtype != expected.dtype or actual.shape != expected.shape:
        got, wanted = (type_text(tensor.dtype, tensor.shape) for tensor in (actual, expected))
        aspect = "type" if actual.dtype != expected.dtype else "shape"
        summary = f"IREE gave {got}, the reference is {wanted}"
        return Comparison(
            Mismatch(data_set=data_set, output=output, aspect=aspect, summary=summary)
        )
    if bounds is None:
        return Comparison(None)

    with np.errstate(all="ignore"):
        errors = _errors(actual.ravel(), expected.ravel(), bounds)
        largest = _finite(errors.absolute.max(initial=0))
        if not errors.wrong.any():
            return Comparison(None, largest, errors.share_of_allowed())
        mismatch = Mismatch(
            data_set=data_set,
            output=output,
            aspect="values",
            summary=f"{errors.wrong.sum():,} of {expected.size:,} elements differ",
            max_abs_error=largest,
            max_rel_error=_finite(errors.largest_relative()),
            matching_share=float(1 - errors.wrong.mean()),
            worst=_worst(actual, expected, errors),
        )
        return Comparison(_with_passing_bounds(mismatch, expected.dtype, errors, bounds), largest)


def outside(actual: Tensor, expected: Tensor, bounds: Bounds) -> NDArray[np.bool_]:
    """Marks the elements that do not match. The two have one shape and type."""
    with np.errstate(all="ignore"):
        return _errors(actual.ravel(), expected.ravel(), bounds).wrong.reshape(expected.shape)


def gravity(mismatch: Mismatch) -> tuple[bool, float, float]:
    """Sorts the gravest last: a wrong shape or type, else the largest error."""
    error = math.inf if mismatch.max_abs_error is None else mismatch.max_abs_error
    return mismatch.aspect != "values", error, -(mismatch.matching_share or 0)


def worst_of(mismatches: Sequence[Mismatch], among: Sequence[Mismatch] = ()) -> Mismatch:
    """The gravest, or the gravest `among` some, with the tolerances that would pass them all."""
    worst = max(among or mismatches, key=gravity)

    def widest(values: list[Any]) -> Any:
        return None if None in values else max(values, default=None)

    floats = [m for m in mismatches if m.passing_int_tolerance is None]
    integers = [m for m in mismatches if m.passing_int_tolerance is not None]
    atol = widest([m.passing_atol for m in floats])
    beyond_help = bool(floats) and atol is None
    return replace(
        worst,
        others=len(mismatches) - 1,
        passing_atol=atol,
        passing_rtol=widest([m.passing_rtol for m in floats]),
        passing_int_tolerance=None
        if beyond_help
        else widest([m.passing_int_tolerance for m in integers]),
    )


@dataclass(frozen=True)
class _Errors:
    absolute: Tensor
    magnitude: NDArray[np.float64]
    allowed: NDArray[np.float64] | int
    wrong: NDArray[np.bool_]

    def share_of_allowed(self) -> float:
        # An exact value under no tolerance at all is 0/0.
        return float(f"{np.nanmax(self.absolute / self.allowed, initial=0):.3g}")

    def largest_relative(self) -> float:
        """Over the elements whose reference is not zero, as numpy reports it."""
        usable = (self.magnitude > 0) | np.isinf(self.absolute)
        return float((self.absolute[usable] / self.magnitude[usable]).max(initial=0))


def _errors(actual: Tensor, expected: Tensor, bounds: Bounds) -> _Errors:
    if is_exact(expected.dtype):
        wide = np.uint64 if expected.dtype == np.uint64 else np.int64
        actual, expected = actual.astype(wide), expected.astype(wide)
        # In unsigned integers: a float would lose the last bits, and int64 could overflow.
        high, low = np.maximum(actual, expected), np.minimum(actual, expected)
        distance = high.view(np.uint64) - low.view(np.uint64)
        magnitude = np.abs(expected.astype(np.float64))
        return _Errors(distance, magnitude, bounds.integer, distance > bounds.integer)

    precise = np.complex128 if expected.dtype.kind == "c" else np.float64
    actual, expected = actual.astype(precise), expected.astype(precise)
    same = _same(actual.real, expected.real) & _same(actual.imag, expected.imag)
    finite = np.isfinite(actual) & np.isfinite(expected)
    # A NaN or an infinity on one side only is infinitely wrong, whatever the tolerance.
    absolute = np.where(same, 0, np.where(finite, np.abs(actual - expected), np.inf))
    magnitude = np.where(finite, np.abs(expected), 0)
    allowed = bounds.atol + bounds.rtol * magnitude
    return _Errors(absolute, magnitude, allowed, ~(same | (finite & (absolute <= allowed))))


def _same(actual: Tensor, expected: Tensor) -> NDArray[np.bool_]:
    return np.asarray((actual == expected) | (np.isnan(actual) & np.isnan(expected)))


def _worst(actual: Tensor, expected: Tensor, errors: _Errors) -> tuple[WrongElement, ...]:
    positions = np.flatnonzero(errors.wrong)
    ranked = np.argsort(-errors.absolute[positions].astype(np.float64), kind="stable")
    indices = (np.unravel_index(flat, expected.shape) for flat in positions[ranked[:_WORST_SHOWN]])
    return tuple(
        WrongElement(tuple(map(int, index)), str(expected[index]), str(actual[index]))
        for index in indices
    )


def _with_passing_bounds(
    mismatch: Mismatch, dtype: np.dtype[Any], errors: _Errors, bounds: Bounds
) -> Mismatch:
    """Adds the smallest atol, or rtol, that passes while the other stays as it is."""
    if dtype == np.bool_:
        return mismatch
    absolute, magnitude = errors.absolute[errors.wrong], errors.magnitude[errors.wrong]
    if is_exact(dtype):
        return replace(mismatch, passing_int_tolerance=int(absolute.max()))
    return replace(
        mismatch,
        passing_atol=_rounded_up((absolute - bounds.rtol * magnitude).max()),
        passing_rtol=_rounded_up(((absolute - bounds.atol) / magnitude).max()),
    )


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _rounded_up(value: float) -> float | None:
    """Short enough to type, with a margin so that rounding cannot make it fail."""
    if not math.isfinite(value):
        return None
    return _finite(float(_THREE_DIGITS_UP.create_decimal_from_float(float(value) * (1 + 1e-9))))
