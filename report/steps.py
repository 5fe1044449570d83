"""Finds the figures that have stepped away from a case's recent ones. Pure.

A value is a step if it is apart from the level, beyond every value of that level, and further from
it than the case's own noise explains. The level is the median since the last step, so a step is
reported once, and so is the way back.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import isnan
from statistics import median, median_low

from report.figures import FIGURES, Figure, Recent, last_sample, samples_in
from zoo_checker.results import CaseId

_LEAST_TO_KNOW_NOISE = 3
_TIMES_THE_NOISE = 5
# Nearer than this share to the last value, a new one is no news. Most are, and need no more work.
_UNMOVED = 0.08


@dataclass(frozen=True)
class Step:
    case: CaseId
    figure: Figure
    before: float
    after: float

    @property
    def worse(self) -> bool:
        return self.after > self.before


def steps_of(case: CaseId, before: Recent, after: Recent) -> Iterator[Step]:
    """Those of the last sample of `after`."""
    latest, new = last_sample(before), last_sample(after)
    is_alike = (new.conditions, new.load) == (latest.conditions, latest.load)
    for position, (value, last) in enumerate(zip(new.values, latest.values, strict=True)):
        if isnan(value) or (is_alike and abs(value - last) <= _UNMOVED * last):
            continue
        figure = FIGURES[position]
        comparable = (s for s in samples_in(before) if new.is_comparable(s, figure))
        earlier = [s.values[position] for s in comparable if not isnan(s.values[position])]
        if (level := _level_left_behind(earlier, value, figure)) is not None:
            yield Step(case, figure, level, value)


def by_importance(steps: Sequence[Step]) -> list[Step]:
    """The worse before the better, and then the largest ratio first."""

    def smallness(step: Step) -> float:
        return min(step.before, step.after) / max(step.before, step.after)

    return sorted(steps, key=lambda step: (not step.worse, smallness(step), step.case))


def _level_left_behind(earlier: list[float], value: float, figure: Figure) -> float | None:
    if len(earlier) < (_LEAST_TO_KNOW_NOISE if figure.is_noisy else 1):
        return None
    # One that does not vary by chance has its last value for a level.
    stretch = _since_the_last_step(earlier, figure) if figure.is_noisy else earlier[-1:]
    level = median(stretch)
    if not figure.are_apart(level, value) or min(stretch) <= value <= max(stretch):
        return None
    if figure.is_noisy:
        # From one run to the next, so that an earlier step counts once, and the median ignores it.
        noise = median_low(abs(one - other) for one, other in pairwise(earlier))
        if abs(value - level) <= _TIMES_THE_NOISE * noise:
            return None
    return level


def _since_the_last_step(values: list[float], figure: Figure) -> list[float]:
    start = len(values) - 1
    while start and not figure.are_apart(values[start - 1], values[start]):
        start -= 1
    return values[start:]
