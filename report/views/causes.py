"""Failures by signature: the to-do list."""

from dataclasses import dataclass, field

from report.views.series import Series
from report.wording import cause_rank, outcome
from zoo_checker.results import CaseId, Result, RunHeader, Status


@dataclass
class RootCause:
    example: Result
    first_seen: RunHeader
    last_seen: RunHeader
    blocked: list[CaseId] = field(default_factory=list)
    regressions: int = 0
    regressed: set[CaseId] = field(default_factory=set)

    @property
    def name(self) -> str:
        return self.example.signature or outcome(self.example)


def root_causes(series: Series) -> tuple[list[RootCause], list[RootCause]]:
    """Those that block cases now, most first; and those that are gone, latest first."""
    causes: dict[str | None, RootCause] = {}
    for case in sorted(series.tracks):
        for stretch in series.tracks[case].stretches:
            result = stretch.result
            if result and result.is_failure:
                first, last = (series.runs[n].header for n in (stretch.first, stretch.last))
                cause = causes.setdefault(result.signature, RootCause(result, first, last))
                cause.first_seen = min(cause.first_seen, first, key=lambda run: run.order)
                cause.last_seen = max(cause.last_seen, last, key=lambda run: run.order)
        entry = series.standing.get(case)
        # A pass under other conditions leaves a regression's cause standing.
        failing = entry and (entry if entry.result.status is Status.FAILED else entry.regressed)
        if entry and failing:
            cause = causes[failing.result.signature]
            cause.example = failing.result
            cause.blocked.append(case)
            cause.regressed.update([case] if entry.open_regression else [])
            cause.regressions = len(cause.regressed)
    present = [cause for cause in causes.values() if cause.blocked]
    gone = [cause for cause in causes.values() if not cause.blocked]
    return (
        sorted(present, key=lambda cause: cause_rank(cause.example, len(cause.blocked))),
        sorted(gone, key=lambda cause: cause.last_seen.order, reverse=True),
    )
