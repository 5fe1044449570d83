"""Seeded inputs for a model that has no data of its own."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from zoo_checker.errors import NotChecked
from zoo_checker.results import Reason
from zoo_checker.verification.tensors import Slot, Tensor, is_exact

SEED = 0
# Part of each such case's digest: raise the number whenever the values below change.
RECIPE = f"recipe 2, seed {SEED}"
MAX_ELEMENTS = 1 << 28
# With a size of 1, a vision model would be invalid.
_USUAL_SIZES = {"num_channels": 3, "height": 224, "width": 224}
_SUMS = {"total_sequence_length": "past_sequence_length + sequence_length"}


def named_sizes(slots: Sequence[Slot], requested: Mapping[str, int]) -> dict[str, int]:
    """The size that each named dimension of these inputs takes."""
    names = (size for slot in slots for size in slot.shape or () if isinstance(size, str))
    sizes = dict.fromkeys(names, 1)

    def size_of(name: str) -> int:
        if name in requested or name.isdecimal():
            return requested.get(name) or int(name)
        # A mask covers both the cached tokens and the new ones.
        terms = _SUMS.get(name, name).replace(" ", "").split("+")
        if len(terms) == 1:
            return _USUAL_SIZES.get(name, 1)
        # Exporters write "past + 1" where they mean the length of the new tokens.
        new = "sequence_length" if "sequence_length" in sizes and "past" in name else "1"
        return sum(size_of(new if term == "1" else term) for term in terms)

    return {name: size_of(name) for name in sizes}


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
    name = slot.name.lower()
    if name.endswith("_mask") and (is_exact(slot.dtype) or "attention" in name):
        return np.ones(shape, slot.dtype)
    if name.endswith("position_ids") and shape:
        positions = np.arange(shape[-1]) % (slot.rows or MAX_ELEMENTS)
        return np.broadcast_to(positions, shape).astype(slot.dtype)
    if not is_exact(slot.dtype):
        return np.asarray(random.uniform(-1, 1, shape)).astype(slot.dtype)
    # Bytes are mostly pixels. Wider integers are mostly indices, for which 0 and 1 are safe.
    end = 128 if slot.dtype.name in ("int8", "uint8") else 2
    if slot.rows or name.endswith("token_type_ids"):
        end = min(slot.rows or 1, 128 if slot.dtype.itemsize == 1 else 2**15)
    return np.asarray(random.randint(0, end, shape)).astype(slot.dtype)
