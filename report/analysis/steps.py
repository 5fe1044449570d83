"""Finds the figures that have stepped away from a case's recent ones. Pure.

A value is a step if it is apart from the level, beyond every value of that level, and further from
it than the case's own noise explains. The level is the median since the last step, so a step is
reported for one compiler only, and so is the way back. Where two builds were timed in pairs, that
has the last word.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice, pairwise
from math import isnan
from statistics import median, median_low

import numpy as np

from report.analysis.figures import (
    FIGURE_BY_KEY,
    FIGURES,
    Concern,
    Figure,
    Sample,
    extremes,
    last_samples,
    samples_in,
)
from report.analysis.standing import Entry, Standing
from zoo_checker.results import CaseId, Cost, Difference, Effect, Paired, Status

_TIMES_THE_NOISE = 5
_MOST_PACE_RATIO = 1.25
_CASES_AT_ONCE = 500


@dataclass(frozen=True)
class Step:
    case: CaseId
    figure: Figure
    before: float
    after: float
    # If `before` is no value from history, but was measured beside `after`.
    paired: Paired | None = None

    @property
    def worse(self) -> bool:
        return self.after > self.before

    @property
    def importance(self) -> tuple[bool, float, CaseId]:
        """Sorts the worse before the better, and then the largest ratio first."""
        smallness = min(self.before, self.after) / max(self.before, self.after)
        return not self.worse, smallness, self.case

    @property
    def costs(self) -> tuple[Cost, ...]:
        return self.paired.figures[self.figure.key].costs if self.paired else ()


class Doubt(StrEnum):
    """Why history cannot tell whether a figure has stepped."""

    OTHER_CONDITIONS = "another kind of host, other data or another -j"
    BUSY = "the machine was busy"
    TOO_FEW = "fewer than 3 earlier values"


def steps_between(before: Standing, after: Standing) -> Iterator[Step]:
    """Those of each case's last sample in `after`."""
    measured = measured_since(before, after)
    while batch := list(islice(measured, _CASES_AT_ONCE)):
        past = extremes([old.recent or new.recent for _, old, new in batch])
        present = last_samples([new.recent for *_, new in batch])["figures"]
        for column, figure in enumerate(FIGURES):
            # Nearly all values are near their whole past, and a year of them must render quickly.
            are_apart = figure.are_apart(past[..., column], present[:, column])
            for row in np.flatnonzero(are_apart.any(axis=0)):
                if isinstance(step := judge_by_history(*batch[row], figure), Step):
                    yield step
        for case, old, new in batch:
            if new.result.paired and _is_later(old, new):
                yield from _paired_steps(case, new.result.paired)


def measured_since(before: Standing, after: Standing) -> Iterator[tuple[CaseId, Entry, Entry]]:
    return (
        (case, old, new)
        for case, new in after.items()
        if new.recent and (old := before.get(case)) and old.recent != new.recent
    )


def timed_together(old: Entry, new: Entry, figure: Figure) -> Difference | None:
    """Returns what pairs have shown of the figure, if that settles the step from `old` to `new`."""
    paired, first, second = new.result.paired, old.verdict_run, new.verdict_run
    found = paired.figures.get(figure.key) if paired else None
    if not (paired and found and first and second and _is_later(old, new)):
        return None
    is_the_base = first.toolchain.identity in (paired.identity, second.toolchain.identity)
    return found if found.has_moved or (is_the_base and _rules_out(found, figure)) else None


def cases_worse_in(concern: Concern, steps: Iterable[Step]) -> set[CaseId]:
    return {step.case for step in steps if step.worse and step.figure.concern is concern}


def by_importance(steps: Iterable[Step]) -> list[Step]:
    return sorted(steps, key=lambda step: step.importance)


def judge_by_history(case: CaseId, old: Entry, new: Entry, figure: Figure) -> Step | Doubt | None:
    last = samples_in(new.recent)[-1]
    value = last.value_of(figure)
    # What a wrong answer costs is no mark to hold a right one to.
    past = [s for s in samples_in(old.recent) if s.has_passed or not last.has_passed]
    past = [sample for sample in past if not isnan(sample.value_of(figure))]
    if isnan(value) or not past or timed_together(old, new, figure):
        return None
    alike = [sample for sample in past if last.is_comparable(sample, figure)]
    calm = _undisturbed(alike, last, figure)
    earlier = _before_reruns(calm, last, figure)
    for samples, doubt in (
        (past, Doubt.TOO_FEW),
        (alike, Doubt.OTHER_CONDITIONS),
        (calm, Doubt.BUSY),
    ):
        if len(samples) < figure.values_needed:
            return doubt
    level = _level_left_behind([sample.value_of(figure) for sample in earlier], value, figure)
    if level is None or (value < level and new.result.status is not Status.PASSED):
        return None
    if _pace_explains(earlier, last, level, figure):
        return Doubt.BUSY
    return Step(case, figure, level, value)


def _is_later(old: Entry, new: Entry) -> bool:
    """Pairs say nothing of two series, nor of two runs that are compared backwards."""
    first, second = old.verdict_run, new.verdict_run
    if not (first and second):
        return False
    return first.config.name == second.config.name and first.order < second.order


def _paired_steps(case: CaseId, paired: Paired) -> Iterator[Step]:
    for key, found in paired.figures.items():
        if found.has_moved and found.base and found.new and key in FIGURE_BY_KEY:
            yield Step(case, FIGURE_BY_KEY[key], found.base, found.new, paired)


def _rules_out(found: Difference, figure: Figure) -> bool:
    """Even an unsure ratio may be known well enough to rule out a step of history's size."""
    if found.change is Effect.NONE:
        return True
    bounds = (found.low, found.high)
    return all(bound and 1 / figure.ratio < bound < figure.ratio for bound in bounds)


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
