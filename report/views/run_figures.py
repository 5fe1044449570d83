"""The figures of one run: its funnel, and where its time went."""

from collections import Counter
from dataclasses import dataclass
from math import fsum
from statistics import fmean, median

from report.analysis.counts import Endings, endings
from zoo_checker.results import Run, Stage, Status

_STEPS = (
    ("imported", Stage.IMPORT),
    ("compiled", Stage.COMPILE),
    ("ran", Stage.RUN),
    ("correct", Stage.VERIFY),
)
_POSITION = {stage: position for position, stage in enumerate(Stage)}


@dataclass(frozen=True)
class StageTime:
    stage: Stage
    cases: int
    total: float
    mean: float
    median: float


def funnel(run: Run, ended: Endings | None = None) -> list[tuple[str, int]]:
    """How many of the cases with a verdict came through each stage."""
    cleared: Counter[int] = Counter()
    for result, count in ended or endings(run.results):
        if result.stage and result.is_verdict:
            cleared[_POSITION[result.stage] - (result.status is Status.FAILED)] += count
    steps = [("judged", cleared.total())]
    for name, stage in _STEPS[:2] if run.compile_only else _STEPS:
        steps.append((name, sum(n for last, n in cleared.items() if last >= _POSITION[stage])))
    return steps


def stage_times(run: Run) -> list[StageTime]:
    by_stage: dict[Stage, list[float]] = {stage: [] for stage in Stage}
    for result in run.results:
        for stage, seconds in result.seconds.items():
            by_stage[stage].append(seconds)
    return [
        StageTime(stage, len(times), fsum(times), fmean(times), median(times))
        for stage, times in by_stage.items()
        if times
    ]
