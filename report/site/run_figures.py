"""The figures of one run: its funnel, and where its time went."""

import statistics
from collections import Counter
from dataclasses import dataclass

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


def funnel(run: Run) -> list[tuple[str, int]]:
    """How many of the cases with a verdict came through each stage."""
    cleared = Counter(
        _POSITION[result.stage] - (result.status is Status.FAILED)
        for result in run.results
        if result.stage and result.is_verdict
    )
    steps = [("judged", cleared.total())]
    for name, stage in _STEPS[:2] if run.compile_only else _STEPS:
        steps.append((name, sum(n for last, n in cleared.items() if last >= _POSITION[stage])))
    return steps


def stage_times(run: Run) -> list[StageTime]:
    times = []
    for stage in Stage:
        if seconds := [result.seconds[stage] for result in run.results if stage in result.seconds]:
            total = sum(seconds)
            median = statistics.median(seconds)
            times.append(StageTime(stage, len(seconds), total, total / len(seconds), median))
    return times
