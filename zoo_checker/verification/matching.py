"""Pairs stored tensors with a model's inputs and outputs: by name if sound, else by position."""

import operator
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from zoo_checker.verification.tensors import (
    DataSet,
    Interface,
    Slot,
    Tensor,
    type_text,
    with_plain_booleans,
)

# For all inputs of a data set, and for all its outputs. They are held outside --memory-limit.
MAX_BYTES = 2 << 30
_NUMBERED = re.compile(r"(input|output)_\d+")


class IllFormed(Exception):
    """A data set does not fit its model, so it can say nothing about IREE."""


@dataclass(frozen=True, eq=False)
class Stored:
    label: str
    number: int
    name: str
    tensor: Tensor
    # With one, `tensor` gives only the shape and the type.
    load: Callable[[], Tensor] | None = None
    # Whether rules 1 read its values otherwise.
    corrected: bool = False

    def read(self) -> Tensor:
        return self.load().view(self.tensor.dtype) if self.load else self.tensor


def data_set_of(
    name: str, inputs: list[Stored], outputs: list[Stored], interface: Interface, where: Path
) -> DataSet:
    # Inputs that go by their aliases show that an output_0 is an alias too.
    is_known = bool(names_by_alias([item.name for item in inputs], interface.inputs))
    inputs = _unaliased(inputs, interface.inputs)
    outputs = _unaliased(outputs, interface.outputs, is_known=is_known)
    given = match_inputs(inputs, interface.inputs, where)
    wanted = match_outputs(outputs, interface.outputs, where) if outputs else ()
    plain = tuple(map(with_plain_booleans, given))
    corrections = (
        *(item.corrected for item in (*inputs, *outputs)),
        *map(operator.is_not, given, plain),
        _was_mispaired(inputs, interface.inputs),
        _was_mispaired(outputs, interface.outputs),
    )
    surplus = max(0, len(outputs) - len(interface.outputs))
    return DataSet(name, plain, tuple(map(with_plain_booleans, wanted)), surplus, any(corrections))


def names_by_alias(
    names: Collection[str], slots: Sequence[Slot], *, is_known: bool = False
) -> dict[str, str]:
    """Empty unless `names` has every slot's alias. One such as output_0 may be a mere position."""
    if all(slot.name in names for slot in slots):
        return {}
    found = {slot.alias: slot.name for slot in slots if slot.alias and slot.alias in names}
    is_telling = is_known or not all(map(_NUMBERED.fullmatch, found))
    return found if is_telling and len(found) == len(slots) else {}


def _unaliased(
    stored: list[Stored], slots: Sequence[Slot], *, is_known: bool = False
) -> list[Stored]:
    own = names_by_alias([item.name for item in stored], slots, is_known=is_known)
    return [replace(s, name=own[s.name], corrected=True) if s.name in own else s for s in stored]


def match_inputs(
    stored: Sequence[Stored], slots: Sequence[Slot], where: Path
) -> tuple[Tensor, ...]:
    if len(stored) != len(slots):
        raise IllFormed(f"{where} has {len(stored)} input(s), but the model takes {len(slots)}")
    return _match(stored, slots, where)


def match_outputs(
    stored: Sequence[Stored], slots: Sequence[Slot], where: Path
) -> tuple[Tensor, ...]:
    """Every output of the model needs a reference. Surplus references are left over."""
    if len(stored) < len(slots):
        raise IllFormed(f"{where} has {len(stored)} output(s), but the model gives {len(slots)}")
    return _match(stored, slots, where)


def _match(stored: Sequence[Stored], slots: Sequence[Slot], where: Path) -> tuple[Tensor, ...]:
    problems = []
    by_name = None if _match_by_chance(stored, slots) else _by_name(stored, slots)
    for order in (by_name, _by_position(stored, slots)):
        if order is not None:
            order = list(map(_retyped, order, slots))
            misfit = _first_misfit(order, slots)
            if misfit is None:
                return _loaded(order, where)
            problems.append(misfit)
    raise IllFormed(problems[0] if problems else f"{where}: cannot tell which tensor is which")


def require_room(size: int, where: Path) -> None:
    if size > MAX_BYTES:
        limit = f"the limit of {MAX_BYTES >> 30} GiB"
        raise IllFormed(f"{where} holds {size / 2**30:,.1f} GiB of tensors, over {limit}")


def _loaded(items: Sequence[Stored], where: Path) -> tuple[Tensor, ...]:
    require_room(sum(item.tensor.nbytes for item in items), where)
    return tuple(item.read() for item in items)


def _retyped(item: Stored, slot: Slot) -> Stored:
    """.npy has no name for bf16 and the like, and holds them as nameless bytes."""
    dtype = item.tensor.dtype
    if dtype.type is np.void and slot.dtype is not None and slot.dtype.itemsize == dtype.itemsize:
        return replace(item, tensor=item.tensor.view(slot.dtype))
    return item


def _by_name(stored: Sequence[Stored], slots: Sequence[Slot]) -> list[Stored] | None:
    """Tensors that bear a slot's name take that slot; the others fill the rest in order."""
    wanted = {slot.name for slot in slots}
    uses = Counter(item.name for item in stored if item.name in wanted)
    if not uses or max(uses.values()) > 1:
        return None
    named = {item.name: item for item in stored if item.name in wanted}
    others = [item for item in stored if item.name not in wanted]
    missing = sum(slot.name not in named for slot in slots)
    if missing and missing != len(others):
        return None
    return [named.get(slot.name) or others.pop(0) for slot in slots]


def _match_by_chance(stored: Sequence[Stored], slots: Sequence[Slot]) -> bool:
    """Whether mere numbers match only some names, as when the model's own count from input_1."""
    names, wanted = {item.name for item in stored}, {slot.name for slot in slots}
    return bool(names & wanted and wanted - names) and all(map(_NUMBERED.fullmatch, names))


def _was_mispaired(stored: Sequence[Stored], slots: Sequence[Slot]) -> bool:
    """Rules 1 went by such names all the same."""
    by_name = _by_name(stored, slots) if _match_by_chance(stored, slots) else None
    return by_name not in (None, _by_position(stored, slots))


def _by_position(stored: Sequence[Stored], slots: Sequence[Slot]) -> list[Stored] | None:
    first = list(stored[: len(slots)])
    if len(stored) == len(slots) or [item.number for item in first] == list(range(len(slots))):
        return first
    return None


def _first_misfit(order: Sequence[Stored], slots: Sequence[Slot]) -> str | None:
    for item, slot in zip(order, slots, strict=True):
        if not slot.accepts(item.tensor):
            found = type_text(item.tensor.dtype, item.tensor.shape)
            return f"{item.label} holds {found}, but the model declares {slot.name!r} as {slot}"
    return None
