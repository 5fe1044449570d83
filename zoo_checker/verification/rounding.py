"""Whether an error is no more than rounding, for a model's output or for one piece of it."""

import numpy as np

from zoo_checker.verification.compare import outside
from zoo_checker.verification.spread import MARGIN, Spread, distance, relative
from zoo_checker.verification.tensors import Tensor, is_exact
from zoo_checker.verification.tolerance import SHARE_OF_THE_PEAK, Bounds, peak_of

# A piece is a few operators, so it is held to more than a whole model is.
_NARROW_PIECE_RTOL = {"float16": 3e-3, "bfloat16": 2**-6}
PIECE_RTOL = 1e-4
_MOST_TRUSTED_PIECE_SHARE = 0.05
# From here on a value is taken for a mask's stand-in for minus infinity.
_MASKED = 1e4
# Two sound quantizers differ, by one, only where a value lies on the edge between two steps.
_MOST_SHARE_ON_AN_EDGE = 0.002
# A sound runtime may flush what is smaller to zero.
_FLUSHED = float(np.finfo(np.float32).smallest_normal)


def is_within_rounding(
    actual: Tensor, expected: Tensor, bounds: Bounds, spread: Spread, slack: float = 1
) -> bool:
    """Holds both the norm and each element, so that one bad element is not averaged away."""
    if not actual.shape == expected.shape == spread.reference.shape:
        return False
    error = distance(actual, expected)
    beyond = outside(actual, expected, bounds)
    is_near = np.linalg.norm(error) <= slack * MARGIN * spread.norm
    return bool(is_near and np.all(error[beyond] <= slack * spread.allowed_by_element[beyond]))


def is_tiny(tensor: Tensor, bounds: Bounds) -> bool:
    """Whether it has floats, and zeros would match them or nearly."""
    has_floats = bool(tensor.size) and not is_exact(tensor.dtype)
    return has_floats and SHARE_OF_THE_PEAK * peak_of(tensor) < bounds.atol


def tighter_than_zeros(expected: Tensor, bounds: Bounds) -> Bounds | None:
    """For an output beside which atol is large, returns bounds that zeros are far from meeting."""
    if is_tiny(expected, bounds) and (peak := peak_of(expected)) > _FLUSHED:
        return Bounds(bounds.rtol, SHARE_OF_THE_PEAK * peak)
    return None


def wider_up_to_zeros(expected: Tensor, bounds: Bounds) -> Bounds:
    """For a larger output, also of integers, returns the widest that zeros are far from meeting."""
    most = SHARE_OF_THE_PEAK * peak_of(distance(expected, np.zeros_like(expected)))
    return Bounds(bounds.rtol, max(bounds.atol, most), max(bounds.integer, int(most)))


def differs_on_an_edge(actual: Tensor, expected: Tensor, bounds: Bounds, spread: Spread) -> bool:
    """Whether they differ only in a few elements that rounding can make NaN or infinite."""
    is_lost = np.isinf(distance(actual, expected))
    rest = np.where(is_lost, expected, actual)
    are_few = 0 < is_lost.sum() <= MARGIN * spread.on_an_edge
    return bool(are_few) and is_within_rounding(rest, expected, bounds, spread, MARGIN)


def is_sound_piece(actual: Tensor, spread: Spread, *, is_quantized: bool) -> bool | None:
    """`spread` is of the reference's result, from the very inputs that the piece had in IREE.

    None if the piece is itself so sensitive that a fault could hide in it.
    """
    expected = spread.reference
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return False
    bounds = _piece_bounds(expected)
    wrong = int(outside(actual, expected, bounds).sum())
    if not wrong:
        return True
    if is_quantized and is_exact(expected.dtype):
        is_rare = wrong <= _MOST_SHARE_ON_AN_EDGE * expected.size
        if is_rare and distance(actual, expected).max() <= 1:
            return True
    if not is_within_rounding(actual, expected, bounds, spread):
        return False
    return True if MARGIN * spread.share <= _MOST_TRUSTED_PIECE_SHARE else None


def relative_error(actual: Tensor, expected: Tensor) -> float:
    if actual.shape != expected.shape:
        return float("inf")
    return relative(float(np.linalg.norm(distance(actual, expected))), expected)


def two_digits(error: float) -> float | None:
    """Shortens an error for the record. None if it is not finite."""
    return float(f"{error:.2g}") if np.isfinite(error) else None


def _piece_bounds(expected: Tensor) -> Bounds:
    """An inner value has any scale, so its atol follows from its own size."""
    rtol = _NARROW_PIECE_RTOL.get(expected.dtype.name, PIECE_RTOL)
    sizes = distance(expected, np.zeros_like(expected))
    sizes = sizes[sizes < _MASKED]
    usual = float(np.sqrt(np.square(sizes).mean())) if sizes.size else 0
    # Capped, so that large elements do not excuse the small ones beside them.
    return Bounds(rtol, rtol * min(usual, 1))
