"""How close is close enough: the user's word first, then the case's, then the element type's."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from zoo_checker.config.settings import DefaultTolerance, Tolerance
from zoo_checker.verification.tensors import Tensor, is_exact

_BF16_RTOL = 2**-6
# An output that is smaller than its atol may be missed by this much of its largest value.
SHARE_OF_THE_PEAK = 0.25
# A small output may come from values near 1, and have their rounding.
_LEAST_SHARE_OF_ATOL = 0.1
_MODEL_DEFAULT = (1e-3, 1e-4)
_NARROW_MODEL_DEFAULTS = {"float16": (1e-2, 1e-3), "bfloat16": (_BF16_RTOL, 1e-2)}


@dataclass(frozen=True)
class Bounds:
    """Floats match if |actual - expected| <= atol + rtol * |expected|."""

    rtol: float
    atol: float
    integer: int = 0

    def allowing(self, noise: float) -> "Bounds":
        return replace(self, atol=max(self.atol, noise))

    def for_any_scale(self, dtype: np.dtype[Any] | None) -> "Bounds":
        """With at least the usual rtol. A wider atol would hide a fault in a small output."""
        return replace(self, rtol=max(self.rtol, usual_bounds(dtype).rtol))

    def at_least_the_default(self, dtype: np.dtype[Any] | None) -> "Bounds":
        return self.for_any_scale(dtype).allowing(usual_bounds(dtype).atol)

    def fitted_to(self, peak: float, dtype: np.dtype[Any] | None) -> "Bounds":
        """Takes back some of a widened atol, for an output so small that zeros would match."""
        usual = usual_bounds(dtype).atol
        atol = max(SHARE_OF_THE_PEAK * peak, _LEAST_SHARE_OF_ATOL * self.atol, usual)
        return replace(self, atol=min(self.atol, atol)) if peak > 0 else self


def peak_of(tensor: Tensor) -> float:
    """The largest magnitude among finite floats. 0 for other types."""
    if tensor.dtype.kind == "c":
        return peak_of(np.abs(tensor))
    if is_exact(tensor.dtype) or tensor.dtype.kind not in "fV" or not tensor.size:
        return 0
    with np.errstate(invalid="ignore"):
        peak = max(float(tensor.max()), -float(tensor.min()))
        return peak if np.isfinite(peak) else peak_of(tensor[np.isfinite(tensor)])


def bounds_for(dtype: np.dtype[Any] | None, case: Tolerance, user: Tolerance) -> Bounds:
    name = dtype.name if dtype is not None else ""
    rtol, atol = _NARROW_MODEL_DEFAULTS.get(name, _MODEL_DEFAULT)
    if case.rtol is not None:
        # As in ONNX's own runner: an operator case's rtol is finer than bfloat16 can resolve.
        rtol = max(case.rtol, _BF16_RTOL) if name == "bfloat16" else case.rtol
    if case.atol is not None:
        atol = case.atol
    integer = case.integer if user.integer is None else user.integer
    return Bounds(
        rtol=float(rtol if user.rtol is None else user.rtol),
        atol=float(atol if user.atol is None else user.atol),
        integer=0 if name == "bool" else integer or 0,
    )


def usual_bounds(dtype: np.dtype[Any] | None) -> Bounds:
    return bounds_for(dtype, Tolerance(), Tolerance())


def has_default_atol(case: Tolerance, user: Tolerance) -> bool:
    return user.atol is None and (isinstance(case, DefaultTolerance) or case.atol is None)


def leaves_room_for_rounding(dtype: np.dtype[Any] | None, case: Tolerance, user: Tolerance) -> bool:
    """False where a user or the case has set the tolerance, which then decides alone."""
    chosen = [user] if isinstance(case, DefaultTolerance) else [user, case]
    if any(one.rtol is not None or one.atol is not None for one in chosen):
        return False
    has_integer_tolerance = user.integer is not None or bool(case.integer)
    return dtype is not None and not (is_exact(dtype) and has_integer_tolerance)
