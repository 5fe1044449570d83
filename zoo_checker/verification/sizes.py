"""Sizes for the dynamic dimensions of generated inputs: a list of choices, the best first."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from zoo_checker.verification.tensors import Slot, Tensor

Sizes = dict[str, int]

_CHANNELS = 3
_SUMS = {"total_sequence_length": "past_sequence_length + sequence_length"}
# What exporters call a dimension that has no name.
_NO_NAME = ("?", "None", "")


class _Role(Enum):
    BATCH = auto()
    CHANNELS = auto()
    HEIGHT = auto()
    WIDTH = auto()
    PAST = auto()
    LENGTH = auto()


_ROLES_BY_NAME = {
    _Role.BATCH: r".*batch.*|bs",
    _Role.CHANNELS: r"(num_)?channels?",
    _Role.HEIGHT: r"(.*_)?height",
    _Role.WIDTH: r"(.*_)?width",
    _Role.PAST: r"past.*",
}


@dataclass(frozen=True)
class Choice:
    batch: int
    height: int
    width: int
    length: int
    past: int
    # Whether lengths with different names differ. A model may need them equal and not say so.
    unequal: bool = False


SMALLEST = Choice(1, 224, 224, 1, 1)
# A size of 1, equal sizes, and whole vectors each hide a kind of miscompile. The later choices
# give those up one by one, for models that need multiples of 32, squares, or a single sample.
CHOICES = (
    Choice(2, 131, 157, 17, 5, unequal=True),
    Choice(3, 96, 160, 40, 9, unequal=True),
    Choice(2, 224, 224, 19, 5),
    Choice(3, 256, 256, 32, 8),
    Choice(1, 131, 157, 17, 5),
    Choice(1, 96, 160, 40, 9),
    Choice(1, 224, 224, 128, 5),
    Choice(2, 384, 384, 1031, 5),
    Choice(1, 640, 640, 16000, 5),
    Choice(2, 7, 9, 5, 3),
    Choice(3, 4, 4, 4, 2),
    Choice(2, 224, 224, 1, 5),
    SMALLEST,
)


def dimension_name(slot: Slot, axis: int) -> str:
    """The model's own name for a dynamic dimension, else `INPUT:AXIS`."""
    declared = (slot.shape or ())[axis]
    return (
        declared
        if isinstance(declared, str) and declared not in _NO_NAME
        else f"{slot.name}:{axis}"
    )


def named_sizes(
    slots: Sequence[Slot], requested: Mapping[str, int], choice: Choice = SMALLEST
) -> Sizes:
    """The size that each dynamic dimension of these inputs takes."""
    roles: dict[str, _Role] = {}
    # Lengths without a name are equal where they are on the same axis, as for ids and their mask.
    groups: dict[str, str | int] = {}
    asked = dict(requested)
    for slot in slots:
        for axis, declared in enumerate(slot.shape or ()):
            if not isinstance(declared, int):
                name = dimension_name(slot, axis)
                roles.setdefault(name, _role(name, slot, axis))
                groups.setdefault(name, name if name == declared else axis)
                for spelling in {f"{slot.name}:{axis}", str(declared)} & requested.keys():
                    asked.setdefault(name, requested[spelling])
    lengths = list(dict.fromkeys(groups[name] for name in roles if roles[name] is _Role.LENGTH))

    def size_of(name: str) -> int:
        if name in asked or name.isdecimal():
            return asked[name] if name in asked else int(name)
        # A mask covers both the cached tokens and the new ones.
        terms = _SUMS.get(name, name).replace(" ", "").split("+")
        if len(terms) > 1:
            # Exporters write "past + 1" where they mean the length of the new tokens.
            new = "sequence_length" if "sequence_length" in roles and "past" in name else "1"
            return sum(size_of(new if term == "1" else term) for term in terms)
        if name not in roles:
            # A part of a sum that no input has: there is no cache, so it is empty.
            return 0 if name.startswith("past") else choice.length
        if roles[name] is _Role.LENGTH:
            return choice.length + 6 * choice.unequal * lengths.index(groups[name])
        return (
            _CHANNELS
            if roles[name] is _Role.CHANNELS
            else int(getattr(choice, roles[name].name.lower()))
        )

    return {name: size_of(name) for name in roles}


def concrete_shape(slot: Slot, sizes: Mapping[str, int]) -> tuple[int, ...]:
    return tuple(
        size if isinstance(size, int) else sizes.get(dimension_name(slot, axis), 1)
        for axis, size in enumerate(slot.shape or ())
    )


def clashing_sizes(slots: Sequence[Slot], tensors: Sequence[Tensor]) -> str | None:
    """Names a dimension that these tensors give two sizes."""
    first: dict[str, tuple[int, str]] = {}
    for slot, tensor in zip(slots, tensors, strict=True):
        for axis, (declared, size) in enumerate(zip(slot.shape or (), tensor.shape, strict=False)):
            if not isinstance(declared, int):
                name = dimension_name(slot, axis)
                known, where = first.setdefault(name, (size, slot.name))
                if known != size:
                    return f"{name} is {known} in {where!r}, but {size} in {slot.name!r}"
    return None


def _role(name: str, slot: Slot, axis: int) -> _Role:
    for role, pattern in _ROLES_BY_NAME.items():
        if re.fullmatch(pattern, name.lower()):
            return role
    shape = slot.shape or ()
    if re.search(r"seq|len|time|token|frame|sample|phoneme", name.rpartition(":")[2].lower()):
        return _Role.LENGTH
    if axis == 0:
        return _Role.BATCH if len(shape) > 1 else _Role.LENGTH
    if slot.name.startswith("past"):
        return _Role.PAST
    if len(shape) != 4:
        return _Role.LENGTH
    has_channels_last = shape[3] in (1, 3, 4) and not isinstance(shape[1], int)
    image = (_Role.HEIGHT, _Role.WIDTH)
    return (
        (*image, _Role.CHANNELS)[axis - 1]
        if has_channels_last
        else (_Role.CHANNELS, *image)[axis - 1]
    )
