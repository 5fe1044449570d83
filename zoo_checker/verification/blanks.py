"""Finds the outputs that would be the same after most miscompiles: empty, NaN or constant ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from zoo_checker.verification.tensors import Tensor, is_exact

_CONSTANT = "constant"


class _Blank(NamedTuple):
    why: str
    # Its first element, if it has one.
    start: bytes
    # One label or count, which is often the same for sound reasons. A zero may be nothing found.
    is_label: bool


class Blanks:
    """The outputs that have been blank, and the same, in every data set so far."""

    def __init__(self) -> None:
        self._left: dict[int, _Blank] = {}
        self._not_finite_at_first: int | None = None

    def __bool__(self) -> bool:
        return bool(self._left)

    def add(self, outputs: Sequence[Tensor]) -> None:
        if self._not_finite_at_first is None:
            self._not_finite_at_first = sum(map(_not_finite, outputs))
            self._left = {n: blank for n, x in enumerate(outputs) if (blank := _blank(x))}
            if len(self._left) < len(outputs):
                # As with a label beside its logits, which tell all.
                self._left = {n: blank for n, blank in self._left.items() if not blank.is_label}
        else:
            self._left = {n: old for n, old in self._left.items() if not _fills(outputs[n], old)}

    def are_filled_by(self, outputs: Sequence[Tensor]) -> bool:
        """Whether some output is no longer blank, and the inputs were not too large for others."""
        is_sane = sum(map(_not_finite, outputs)) <= (self._not_finite_at_first or 0)
        return is_sane and any(_fills(outputs[n], old) for n, old in self._left.items())

    def worth_a_note(self) -> Iterator[tuple[int, str]]:
        """Yields their positions, and how each is blank."""
        return ((n, blank.why) for n, blank in self._left.items() if not blank.is_label)


def _fills(output: Tensor, old: _Blank) -> bool:
    new = _blank(output)
    return not new or (new.why == _CONSTANT and new.start != old.start)


def _blank(output: Tensor) -> _Blank | None:
    is_one_measurement = output.size == 1 and not is_exact(output.dtype) and output.any()
    if _not_finite(output) == output.size:
        why = "NaN or infinite" if output.size else "empty"
    elif not is_one_measurement and (output == output.flat[0]).all():
        why = _CONSTANT
    else:
        return None
    is_label = output.size == 1 and why == _CONSTANT and bool(output.any())
    return _Blank(why, output.flat[:1].tobytes(), is_label)


def _not_finite(tensor: Tensor) -> int:
    return 0 if is_exact(tensor.dtype) else tensor.size - int(np.isfinite(tensor).sum())
