"""The values that `--input NAME=VALUE` gives: a number, a list, or `@FILE.npy`."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from zoo_checker.config.values import numbers
from zoo_checker.errors import NotChecked
from zoo_checker.results import Reason
from zoo_checker.verification.matching import IllFormed
from zoo_checker.verification.sizes import Sizes, dimension_name
from zoo_checker.verification.stored import read_tensor
from zoo_checker.verification.tensors import Slot, Tensor, is_exact


def given_inputs(slots: Sequence[Slot], texts: Mapping[str, str]) -> dict[str, Tensor]:
    """By input. A tensor of rank 0 is to fill its input."""
    given = {}
    for slot in slots:
        if slot.name in texts and slot.dtype is not None:
            try:
                given[slot.name] = _shaped(_typed(_read(texts[slot.name], slot), slot), slot)
            except (IllFormed, OverflowError, ValueError) as problem:
                raise NotChecked(Reason.DATA, f"--input {slot.name}: {problem}") from problem
    return given


def sizes_fixed_by(given: Mapping[str, Tensor], slots: Sequence[Slot], asked: Sizes) -> Sizes:
    """Adds the sizes that the given tensors imply to those that `--dim` asked for."""
    sizes = dict(asked)
    for slot in (slot for slot in slots if slot.name in given and slot.shape):
        for axis, size in enumerate(given[slot.name].shape):
            name, is_static = dimension_name(slot, axis), isinstance((slot.shape or ())[axis], int)
            if not is_static and sizes.setdefault(name, size) != size:
                raise NotChecked(
                    Reason.DATA,
                    f"--input {slot.name} makes {name} {size}, but it is already {sizes[name]}",
                )
    return sizes


def _read(text: str, slot: Slot) -> Tensor:
    if text.startswith("@"):
        return read_tensor(Path(text[1:]))[1]
    # Else numpy would round large integers that stand beside small ones.
    return np.array(numbers(text), object if slot.dtype == np.uint64 else None)


def _typed(values: Tensor, slot: Slot) -> Tensor:
    assert slot.dtype is not None
    with np.errstate(all="ignore"):
        typed = values.astype(slot.dtype)
    fits = typed == values if is_exact(slot.dtype) else np.isfinite(typed) == np.isfinite(values)
    if not np.all(fits):
        raise ValueError(f"{values[~fits].flat[0]} is not a value of type {slot.dtype}")
    return typed


def _shaped(values: Tensor, slot: Slot) -> Tensor:
    if values.ndim == 0 or slot.accepts_shape(values.shape):
        return values
    declared = slot.shape or ()
    static = tuple(size for size in declared if isinstance(size, int))
    if values.ndim == 1 and static == declared and math.prod(static) == values.size:
        return values.reshape(static)
    one_sample = (1,) * (len(declared) - values.ndim) + values.shape
    if slot.accepts_shape(one_sample):
        return values.reshape(one_sample)
    raise ValueError(f"its shape is {list(values.shape)}, but the model declares {slot}")
