"""Finds the figures that have stepped away from a case's recent ones. Pure.

A value is a step if it is apart from the level, beyond every value of that level, and further from
it than the case's own noise explains. The level is the median since the last step, so a step is
reported for one compiler only, and so is the way back.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from math import isnan
from statistics import median, median_low

import numpy as np

from report.analysis.figures import (
    FIGURES,
    Concern,
    Figure,
    Recent,
    Sample,
    samples_in,
    values_table,
)
from report.analysis.standing import Standing
from zoo_checker.results import CaseId

_TIMES_THE_NOISE = 5
_MOST_PACE_RATIO = 1.25
_CASES_AT_ONCE = 250


@dataclass(frozen=True)
class Step:
    case: CaseId
    figure: Figure
    before: float
    after: float

    @property
    def worse(self) -> bool:
        return self.after > self.before


def steps_between(before: Standing, after: Standing) -> Iterator[Step]:
    """Those of each case's last sample in `after`."""
    measured = (
        (case, old.recent, new.recent)
        for case, new in after.items()
        if new.recent and (old := before.get(case)) and old.recent != new.recent
    )
    while batch := list(islice(measured, _CASES_AT_ONCE)):
        cases, olds, news = zip(*batch, strict=True)
        tables = zip(FIGURES, values_table(olds), values_table(news), strict=True)
        for figure, past, present in tables:
            # Nearly all values are near their whole past, and a year of them must render quickly.
            for row in np.flatnonzero(figure.are_apart(past, present[:, -1:]).any(axis=1)):
                if step := _step_of(cases[row], figure, olds[row], news[row]):
                    yield step


def cases_worse_in(concern: Concern, steps: Iterable[Step]) -> set[CaseId]:
    return {step.case for step in steps if step.worse and step.figure.concern is concern}


def by_importance(steps: Iterable[Step]) -> list[Step]:
    """The worse before the better, and then the largest ratio first."""

    def smallness(step: Step) -> float:
        return min(step.before, step.after) / max(step.before, step.after)

    return sorted(steps, key=lambda step: (not step.worse, smallness(step), step.case))


def _step_of(case: CaseId, figure: Figure, before: Recent, after: Recent) -> Step | None:
    new = samples_in(after)[-1]
    past = [sample for sample in samples_in(before) if not isnan(sample.value_of(figure))]
    alike = [sample for sample in past if new.is_comparable(sample, figure)]
    calm = _undisturbed(alike, new, figure)
    earlier, value = _before_reruns(calm, new, figure), new.value_of(figure)
    level = _level_left_behind([sample.value_of(figure) for sample in earlier], value, figure)
    if level is None or _pace_explains(earlier, new, level, figure):
        return None
    return Step(case, figure, level, value)


def _pace_explains(earlier: list[Sample], new: Sample, level: float, figure: Figure) -> bool:
    """Whether the value is near the level once the machine's share of the change is taken out."""
    paces = [pace for sample in earlier if not isnan(pace := sample.pace_for(figure))]
    if not paces or isnan(new.pace_for(figure)):
        return False
    return not figure.are_apart(level, new.value_of(figure) * median(paces) / new.pace_for(figure))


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
