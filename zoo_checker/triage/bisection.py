"""Finds where in a row of versions a verdict turns, stepping over those that give none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

Step = TypeVar("Step")


@dataclass(frozen=True)
class Turn(Generic[Step]):
    last_before: Step
    first_after: Step
    # Between the two. Any of them may be the true first.
    unjudged: Sequence[Step]


def find_turn(steps: Sequence[Step], has_turned: Callable[[Step], bool | None]) -> Turn[Step]:
    """The first step is known not to have turned, and the last to have."""
    before, after = 0, len(steps) - 1
    unjudged: set[int] = set()
    while open_ones := [n for n in range(before + 1, after) if n not in unjudged]:
        middle = open_ones[len(open_ones) // 2]
        turned = has_turned(steps[middle])
        if turned is None:
            unjudged.add(middle)
        elif turned:
            after = middle
        else:
            before = middle
    return Turn(steps[before], steps[after], steps[before + 1 : after])
