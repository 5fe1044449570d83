"""Seeded inputs for a model that has no data of its own."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from zoo_checker.errors import NotChecked
from zoo_checker.results import Reason
from zoo_checker.verification.tensors import Slot, Tensor, is_exact

SEED = 0
# Part of each such case's digest: raise the number whenever the values below change.
RECIPE = f"recipe 1, seed {SEED}"
MAX_ELEMENTS = 1 << 28


def named_sizes(slots: Sequence[Slot], requested: Mapping[str, int]) -> dict[str, int]:
    """The size that each named dimension of these inputs takes."""
    names = (size for slot in slots for size in slot.shape or () if isinstance(size, str))
    return {name: requested.get(name, 1) for name in names}


def concrete_shape(slot: Slot, sizes: Mapping[str, int]) -> tuple[int, ...]:
    return tuple(
        size if isinstance(size, int) else sizes.get(size or "", 1) for size in slot.shape or ()
    )


def generate_inputs(slots: Sequence[Slot], sizes: Mapping[str, int]) -> tuple[Tensor, ...]:
    # Unlike the newer Generator, RandomState gives the same stream in every numpy.
    random = np.random.RandomState(SEED)
    return tuple(_generate(slot, concrete_shape(slot, sizes), random) for slot in slots)


def _generate(slot: Slot, shape: tuple[int, ...], random: np.random.RandomState) -> Tensor:
    assert slot.dtype is not None
    if math.prod(shape) > MAX_ELEMENTS:
        raise NotChecked(
            Reason.DATA,
            f"input {slot.name!r} of shape {list(shape)} is over the limit of "
            f"{MAX_ELEMENTS:,} generated elements",
        )
    if not is_exact(slot.dtype):
        return np.asarray(random.uniform(-1, 1, shape)).astype(slot.dtype)
    # Bytes are mostly pixels. Wider integers are mostly indices, for which 0 and 1 are safe.
    end = 128 if slot.dtype.name in ("int8", "uint8") else 2
    return np.asarray(random.randint(0, end, shape)).astype(slot.dtype)
