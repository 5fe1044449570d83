"""Finds the figures that have stepped away from a case's recent ones. Pure.

A value is a step if it is apart from the level, beyond every value of that level, and further from
it than the case's own noise explains. The level is the median since the last step, so a step is
reported for one compiler only, and so is the way back.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import isnan
from statistics import median, median_low

from report.figures import (
    FIGURES,
    Concern,
    Figure,
    Recent,
    Sample,
    columns_of,
    last_values,
    samples_in,
)
from zoo_checker.results import CaseId

_TIMES_THE_NOISE = 5
_MOST_PACE_RATIO = 1.25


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
    rows = zip(FIGURES, columns_of(before), last_values(after), strict=True)
    for position, (figure, column, value) in enumerate(rows):
        # Nearly all values are near their whole past, and a year of them must render quickly.
        if isnan(value) or figure.is_near_all(value, column):
            continue
        new = samples_in(after)[-1]
        past = [s for s in samples_in(before) if not isnan(s.values[position])]
        alike = [sample for sample in past if new.is_comparable(sample, figure)]
        calm = _undisturbed(alike, new, figure)
        earlier = [sample.values[position] for sample in _before_reruns(calm, new, figure)]
        if (level := _level_left_behind(earlier, value, figure)) is not None:
            yield Step(case, figure, level, value)


def cases_worse_in(concern: Concern, steps: Iterable[Step]) -> set[CaseId]:
    return {step.case for step in steps if step.worse and step.figure.concern is concern}


def by_importance(steps: Sequence[Step]) -> list[Step]:
    """The worse before the better, and then the largest ratio first."""

    def smallness(step: Step) -> float:
        return min(step.before, step.after) / max(step.before, step.after)

    return sorted(steps, key=lambda step: (not step.worse, smallness(step), step.case))


def _undisturbed(earlier: list[Sample], new: Sample, figure: Figure) -> list[Sample]:
    """Those from when the machine had its usual pace. None of them, if it has another now."""
    paces = sorted(pace for s in earlier if not isnan(pace := s.pace_for(figure)))
    if not paces:
        return earlier
    # Neighbours only ever slow a machine, so its own pace is among the quick ones.
    usual = paces[len(paces) // 4]

    def is_disturbed(sample: Sample) -> bool:
        ratio = sample.pace_for(figure) / usual
        return ratio > _MOST_PACE_RATIO or ratio < 1 / _MOST_PACE_RATIO

    return [] if is_disturbed(new) else [s for s in earlier if not is_disturbed(s)]


def _before_reruns(earlier: list[Sample], new: Sample, figure: Figure) -> list[Sample]:
    """So that a red job stays red when it is run again. All, if too few would be left."""
    end = len(earlier)
    while end and earlier[end - 1].compiler == new.compiler:
        end -= 1
    return earlier[:end] if end >= figure.values_needed else earlier


def _level_left_behind(earlier: list[float], value: float, figure: Figure) -> float | None:
    if len(earlier) < figure.values_needed:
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
