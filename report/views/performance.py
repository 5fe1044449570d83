"""The Performance page of a series: the suite's geometric means, and the cases that moved most."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from math import isnan

import numpy as np

from report.analysis.figures import FIGURES, Concern, Figure
from report.analysis.levels import ratios_to_the_first
from report.analysis.steps import Step
from report.views.series import RunView, Series
from zoo_checker.results import RunHeader

RECENT = timedelta(days=30)
_MOST_MOVERS = 20


@dataclass(frozen=True)
class MeanRow:
    figure: Figure
    cases: int
    # By run, as a ratio to the first run with the figure. NaN without one.
    ratios: list[float]

    def since(self, position: int | None) -> float | None:
        """Returns the last ratio over that of an earlier run, if both have one."""
        if position is None or isnan(ratio := self.ratios[-1] / self.ratios[position]):
            return None
        return ratio


@dataclass(frozen=True)
class Performance:
    means: list[MeanRow]
    # Positions in the series: the previous build's last run, and the first recent one, unless
    # the series starts or ends with that.
    previous: int | None
    earlier: int | None
    # The recent steps, the largest first, each with the run that found it.
    worse: list[tuple[Step, RunHeader]]
    better: list[tuple[Step, RunHeader]]


def mean_rows(series: Series) -> list[MeanRow]:
    ratios = ratios_to_the_first(series.shifts)
    return [
        MeanRow(figure, series.latest.shift.cases[column], ratios[:, column].tolist())
        for column, figure in enumerate(FIGURES)
        if figure.concern is Concern.PERFORMANCE and not np.isnan(ratios[:, column]).all()
    ]


def performance_of(series: Series) -> Performance:
    start = series.latest.header.order[0] - RECENT
    headers = series.headers
    older = bisect_right(headers, start, key=lambda header: header.order[0])
    recent = series.runs[older:]
    movers = _movers(recent)
    return Performance(
        means=mean_rows(series),
        previous=headers.index(series.baseline) if series.baseline else None,
        earlier=older if older and recent[1:] else None,
        worse=[mover for mover in movers if mover[0].worse][:_MOST_MOVERS],
        better=[mover for mover in movers if not mover[0].worse][:_MOST_MOVERS],
    )


def _movers(runs: Sequence[RunView]) -> list[tuple[Step, RunHeader]]:
    found: dict[object, tuple[Step, RunHeader]] = {}
    for run in runs:
        for step in (s for s in run.diff.steps if s.figure.concern is Concern.PERFORMANCE):
            # A rerun finds its build's steps again.
            key = step.case, step.figure.key, step.worse, run.header.toolchain.identity
            found.setdefault(key, (step, run.header))
    return sorted(found.values(), key=lambda mover: mover[0].importance)
