"""Compares one output with its reference."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, Context
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from zoo_checker.results import Mismatch, WrongElement
from zoo_checker.verification.blocks import blocks, by_blocks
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
        tally = _Tally(bounds)
        for start, (part, reference) in blocks(actual, expected):
            tally.add(start, _errors(part, reference, bounds))
    largest = _finite(tally.largest)
    if not tally.wrong:
        return Comparison(None, largest, float(f"{tally.share_of_allowed:.3g}"))
    indices = (np.unravel_index(position, expected.shape) for _, position in tally.worst)
    mismatch = Mismatch(
        data_set=data_set,
        output=output,
        aspect="values",
        summary=f"{tally.wrong:,} of {expected.size:,} elements differ",
        max_abs_error=largest,
        max_rel_error=_finite(tally.largest_relative),
        matching_share=1 - tally.wrong / expected.size,
        worst=tuple(
            WrongElement(tuple(map(int, index)), str(expected[index]), str(actual[index]))
            for index in indices
        ),
    )
    return Comparison(_with_passing_bounds(mismatch, expected.dtype, tally), largest)


def outside(actual: Tensor, expected: Tensor, bounds: Bounds) -> NDArray[np.bool_]:
    """Marks the elements that do not match. The two have one shape and type."""
    with np.errstate(all="ignore"):
        return by_blocks(lambda a, e: _errors(a, e, bounds).wrong, bool, actual, expected)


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


@dataclass
class _Tally:
    """The figures of an output, gathered from its blocks."""

    bounds: Bounds
    wrong: int = 0
    # An integer for integers, which a float would round.
    largest: float = 0
    share_of_allowed: float = 0
    # Over the elements whose reference is not zero, as numpy reports it.
    largest_relative: float = 0
    # The least of each that passes while the other stays as it is.
    passing_atol: float = 0
    passing_rtol: float = 0
    # The largest errors, negated so that they sort first, and their flat positions.
    worst: list[tuple[float, int]] = field(default_factory=list)

    def add(self, start: int, errors: _Errors) -> None:
        absolute, magnitude = errors.absolute, errors.magnitude
        self.largest = max(self.largest, absolute.max().item())
        # An exact value under no tolerance at all is 0/0.
        self.share_of_allowed = np.nanmax(absolute / errors.allowed, initial=self.share_of_allowed)
        usable = (magnitude > 0) | np.isinf(absolute)
        relative = absolute / magnitude
        self.largest_relative = relative.max(initial=self.largest_relative, where=usable)
        if (positions := np.flatnonzero(errors.wrong)).size:
            self._add_wrong(start + positions, absolute[positions], magnitude[positions])

    def _add_wrong(self, positions: Tensor, absolute: Tensor, magnitude: Tensor) -> None:
        self.wrong += positions.size
        atol, rtol = self.bounds.atol, self.bounds.rtol
        self.passing_atol = (absolute - rtol * magnitude).max(initial=self.passing_atol)
        self.passing_rtol = ((absolute - atol) / magnitude).max(initial=self.passing_rtol)
        negated = -absolute.astype(np.float64)
        ranked = np.argsort(negated, kind="stable")[:_WORST_SHOWN]
        found = zip(negated[ranked].tolist(), positions[ranked].tolist(), strict=True)
        self.worst = sorted([*self.worst, *found])[:_WORST_SHOWN]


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


def _with_passing_bounds(mismatch: Mismatch, dtype: np.dtype[Any], tally: _Tally) -> Mismatch:
    if dtype == np.bool_:
        return mismatch
    if is_exact(dtype):
        return replace(mismatch, passing_int_tolerance=int(tally.largest))
    atol, rtol = map(_rounded_up, (tally.passing_atol, tally.passing_rtol))
    return replace(mismatch, passing_atol=atol, passing_rtol=rtol)


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _rounded_up(value: float) -> float | None:
    """Short enough to type, with a margin so that rounding cannot make it fail."""
    if not math.isfinite(value):
        return None
    return _finite(float(_THREE_DIGITS_UP.create_decimal_from_float(float(value) * (1 + 1e-9))))
