"""Seeded inputs for a model that has no data of its own."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from zoo_checker.errors import NotChecked
from zoo_checker.results import Reason
from zoo_checker.verification.blocks import drawn
from zoo_checker.verification.sizes import concrete_shape, named_sizes
from zoo_checker.verification.tensors import Slot, Tensor, is_exact

__all__ = ["RECIPE", "concrete_shape", "generate_inputs", "has_structure", "named_sizes"]

SEED = 0
# Part of each such case's digest: raise the number whenever the random values below change.
RECIPE = f"recipe 2, seed {SEED}"
MAX_ELEMENTS = 1 << 28

_LENGTHS = re.compile(r"(.*_)?(lengths?|lens?)")
# A decoder's switch, and a voice's speed: a random one would make minutes of sound, or none.
_SET_TO_ONE = ("use_cache_branch", "speed")


def generate_inputs(
    slots: Sequence[Slot],
    sizes: Mapping[str, int],
    given: Mapping[str, Tensor] | None = None,
    seed: int = SEED,
) -> tuple[Tensor, ...]:
    # Unlike the newer Generator, RandomState gives the same stream in every numpy.
    random = np.random.RandomState(seed)
    shapes = [concrete_shape(slot, sizes) for slot in slots]
    if (total := sum(map(math.prod, shapes))) > MAX_ELEMENTS:
        shape, slot = max(zip(shapes, slots, strict=True), key=lambda pair: math.prod(pair[0]))
        raise NotChecked(
            Reason.DATA,
            f"the inputs have {total:,} elements, over the limit of {MAX_ELEMENTS:,} generated "
            f"elements; the largest is {slot.name!r} of shape {list(shape)}",
        )
    inputs = []
    for slot, shape in zip(slots, shapes, strict=True):
        if given and slot.name in given:
            value = given[slot.name]
            inputs.append(value if value.ndim else np.full(shape, value))
        elif _is_lengths(slot):
            inputs.append(_lengths(shape, _longest(shape, slots, shapes)).astype(slot.dtype))
        else:
            inputs.append(_generate(slot, shape, random))
    return tuple(inputs)


def has_structure(slot: Slot) -> bool:
    """Whether the input is a mask, a length or a switch, whose values are not drawn at random."""
    return _is_mask(slot) or _is_lengths(slot) or slot.name in _SET_TO_ONE


def _is_mask(slot: Slot) -> bool:
    name = slot.name.lower()
    is_whole = slot.dtype is not None and is_exact(slot.dtype)
    return name.endswith("_mask") and (is_whole or "attention" in name)


def _is_lengths(slot: Slot) -> bool:
    is_integer = slot.dtype is not None and slot.dtype.kind in "iu"
    return is_integer and len(slot.shape or ()) < 3 and bool(_LENGTHS.fullmatch(slot.name.lower()))


def _longest(
    shape: tuple[int, ...], slots: Sequence[Slot], shapes: Sequence[tuple[int, ...]]
) -> int:
    """The size of the dimension that lengths of this shape measure: in the first input with one."""
    for slot, other in zip(slots, shapes, strict=True):
        axes = list(range(len(other))) if not _is_lengths(slot) else []
        if len(axes) > 1:
            # Less the batch, which comes second in a recurrent layer's input.
            axes.remove(1 if shape[:1] == other[1:2] != other[:1] else 0)
        dynamic = [axis for axis in axes if not isinstance((slot.shape or ())[axis], int)]
        if axes:
            return other[(dynamic or axes)[0]]
    return 1


def _lengths(shape: tuple[int, ...], longest: int) -> Tensor:
    """The first sample is whole, and the others end earlier by turns."""
    cut = np.arange(math.prod(shape)) % 3 * max(1, longest // 5)
    return np.maximum(longest - cut, 1).reshape(shape)


def _mask(shape: tuple[int, ...]) -> Tensor:
    """Padded at the end, so that no token of a causal model is left with nothing to attend to."""
    if len(shape) < 2 or shape[-1] < 3 or 0 in shape:
        return np.ones(shape)
    # A single sample is padded too.
    lengths = _lengths((max(2, shape[0]),), shape[-1])[-shape[0] :]
    rows = np.arange(shape[-1]) < lengths.reshape(-1, *[1] * (len(shape) - 1))
    return np.broadcast_to(rows, shape)


def _generate(slot: Slot, shape: tuple[int, ...], random: np.random.RandomState) -> Tensor:
    assert slot.dtype is not None
    name = slot.name.lower()
    if _is_mask(slot):
        return _mask(shape).astype(slot.dtype)
    if name in _SET_TO_ONE:
        return np.ones(shape, slot.dtype)
    if name.endswith("position_ids") and shape:
        positions = np.arange(shape[-1]) % (slot.rows or MAX_ELEMENTS)
        return np.broadcast_to(positions, shape).astype(slot.dtype)
    if not is_exact(slot.dtype):
        return drawn(lambda count: random.uniform(-1, 1, count), slot.dtype, shape)
    # Bytes are mostly pixels. Wider integers are mostly indices, for which 0 and 1 are safe.
    end = 128 if slot.dtype.name in ("int8", "uint8") else 2
    if slot.rows or name.endswith("token_type_ids"):
        end = min(slot.rows or 1, 128 if slot.dtype.itemsize == 1 else 2**15)
    return drawn(lambda count: random.randint(0, end, count), slot.dtype, shape)
