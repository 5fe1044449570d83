"""How far rounding alone moves a value, measured from runs of the reference that were disturbed.

Helper programs import this too, so it needs nothing but numpy.
"""

from dataclasses import dataclass, replace

import numpy as np

from zoo_checker.verification.blocks import Array as Array
from zoo_checker.verification.blocks import by_blocks

SAMPLES = 8
# An error of up to this many times the measured noise can be rounding.
MARGIN = 4
# For one element, whose noise a few samples give only roughly.
_ELEMENT_MARGIN = 50
# Smaller tensors are scales, axes and the like, which may decide shapes.
MOST_ELEMENTS_LEFT_ALONE = 8


@dataclass(frozen=True)
class Spread:
    """Of one value."""

    # Undisturbed.
    reference: Array
    # Root mean squares over the samples: of each element's deviation, and of the deviation's norm.
    by_element: Array
    norm: float
    largest: float
    changes_shape: bool = False
    # How many elements were finite in some runs and not in others.
    on_an_edge: int = 0

    @property
    def allowed_by_element(self) -> Array:
        """So that a value's large elements excuse nothing in its small ones."""
        return np.asarray(np.minimum(_ELEMENT_MARGIN * self.by_element, MARGIN * self.largest))

    @property
    def share(self) -> float:
        """The noise relative to the value."""
        return relative(self.norm, self.reference)

    def evened(self) -> "Spread":
        """Gives every element the noise of the worst."""
        return replace(self, by_element=np.full(self.reference.shape, self.largest))


class Sampler:
    """Adds up deviations one at a time, since a model's inner values can be large."""

    def __init__(self, reference: Array, least_noise: float = 0) -> None:
        self._reference = reference
        self._least_noise = least_noise
        self._squares = np.zeros(reference.shape, np.float64)
        self._is_on_an_edge = np.zeros(reference.shape, bool)
        self._largest = 0.0
        self._count = 0
        self._changes_shape = False

    def add(self, disturbed: Array, undisturbed: Array, weight: float = 1) -> None:
        if not disturbed.shape == undisturbed.shape == self._reference.shape:
            self._changes_shape = True
            return
        apart = distance(disturbed, undisturbed)
        self._is_on_an_edge |= np.isinf(apart)
        deviation = weight * np.nan_to_num(apart, posinf=0)
        self._squares += np.square(deviation)
        self._largest = max(self._largest, float(deviation.max(initial=0)))
        self._count += 1

    def spread(self) -> Spread:
        squares = self._squares / max(self._count, 1)
        noise = np.sqrt(squares)
        by_element = np.maximum(noise, np.maximum(self._unseen(noise), self._least_noise))
        norm = float(np.sqrt(squares.sum()))
        edges = int(self._is_on_an_edge.sum())
        return Spread(self._reference, by_element, norm, self._largest, self._changes_shape, edges)

    def _unseen(self, noise: Array) -> Array:
        """An element that is rounded or clamped, as by a ReLU, shows less noise than it has."""
        sizes = _finite_sizes(self._reference)
        moving = (noise > 0) & (sizes > 0)
        if not moving.any():
            return np.zeros_like(noise)
        by_size = sizes * np.median(noise[moving] / sizes[moving])
        return np.where(sizes > 0, np.where(noise > 0, 0, by_size), np.median(noise[moving]))


def jittered(values: Array, step: float, random: np.random.Generator) -> Array:
    """Moves each float by up to `step` of itself. Whole numbers, as in a mask, are exact."""
    if values.dtype.kind != "f" or np.array_equal(values, np.round(values)):
        return values
    factors = 1 + np.float32(step) * (2 * random.random(values.shape, np.float32) - 1)
    with np.errstate(over="ignore"):
        moved = np.asarray(values * factors).astype(values.dtype)
    return np.where(np.isfinite(moved), moved, values)


def distance(one: Array, other: Array) -> Array:
    """By element. Infinite where only one side is finite, or is NaN."""
    return by_blocks(_distance, np.float64, *np.broadcast_arrays(one, other))


def _distance(one: Array, other: Array) -> Array:
    wide = np.complex128 if one.dtype.kind == "c" else np.float64
    one, other = one.astype(wide), other.astype(wide)
    with np.errstate(all="ignore"):
        apart = np.nan_to_num(np.abs(one - other), nan=np.inf, posinf=np.inf)
    return np.where((one == other) | (np.isnan(one) & np.isnan(other)), 0, apart)


def relative(norm: float, reference: Array) -> float:
    whole = float(np.linalg.norm(_finite_sizes(reference)))
    return norm / whole if whole else float(norm > 0)


def _finite_sizes(values: Array) -> Array:
    """Zero for an element that is not finite."""
    return np.nan_to_num(distance(values, np.zeros((), values.dtype)), copy=False, posinf=0)
