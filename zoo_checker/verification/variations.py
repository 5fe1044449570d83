"""Other values for generated inputs, to reach what the usual ones leave untried."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from zoo_checker.verification.blocks import by_blocks, drawn
from zoo_checker.verification.generate import SEED, has_structure
from zoo_checker.verification.tensors import Slot, Tensor, is_exact

# From [-1, 1): for a logarithm, and for scores that must pass a threshold.
_OTHER_RANGES: dict[str, Callable[[Tensor], Tensor]] = {
    "above zero": lambda x: np.abs(x) + 0.01,
    "of up to 8": lambda x: 8 * x,
}


@dataclass(frozen=True)
class Variation:
    name: str
    inputs: tuple[Tensor, ...]
    # Whether it is worth a run only if it brings a blank output to life.
    is_for_blank_outputs: bool


def variations(
    slots: Sequence[Slot],
    usual: Sequence[Tensor],
    given: Container[str],
    *,
    with_other_ranges: bool,
) -> Iterator[Variation]:
    """Yields those that change some input. The `given` ones stay as they are."""
    random = np.random.RandomState(SEED)

    def whole_range(slot: Slot, x: Tensor) -> Tensor:
        if not takes_any_integer(slot):
            return x
        whole = np.iinfo(x.dtype)
        return drawn(lambda n: random.randint(whole.min, whole.max + 1, n), x.dtype, x.shape)

    def varied(name: str, vary: Callable[[Slot, Tensor], Tensor]) -> Iterator[Variation]:
        pairs = zip(slots, usual, strict=True)
        new = tuple(x if s.name in given or has_structure(s) else vary(s, x) for s, x in pairs)
        if any(one is not other for one, other in zip(new, usual, strict=True)):
            yield Variation(name, new, is_for_blank_outputs=name in _OTHER_RANGES)

    yield from varied("over the whole range", whole_range)
    yield from varied("with their switches turned", _turned)
    for name, move in _OTHER_RANGES.items() if with_other_ranges else ():
        yield from varied(name, _for_floats(move))


def takes_any_integer(slot: Slot) -> bool:
    is_narrow = slot.dtype is not None and slot.dtype.kind in "iu" and slot.dtype.itemsize <= 2
    return slot.is_quantized and is_narrow and not slot.rows


def _turned(slot: Slot, x: Tensor) -> Tensor:
    """A lone flag hides a branch, and a lone zero a loop or a product. A 1 may be a divisor."""
    is_flag, is_zero = x.dtype.kind == "b", x.dtype.kind in "iu" and not x.any()
    is_switch = x.size == 1 and (is_flag or is_zero) and slot.rows != 1
    return np.array(x == 0, x.dtype) if is_switch else x


def _for_floats(move: Callable[[Tensor], Tensor]) -> Callable[[Slot, Tensor], Tensor]:
    return lambda _, x: x if is_exact(x.dtype) else by_blocks(move, x.dtype, x)
