"""Failures by signature: the to-do list."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from report.analysis.forecast import Forecast, forecast
from report.views.series import Series
from report.wording import cause_rank, outcome
from zoo_checker.results import CaseId, Result, RunHeader, Status, broad_signature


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
    for case, brief in sorted(series.briefs.items()):
        # What an earlier run called the same crash, before its operator was named.
        sharper = {broad_signature(s): s for s in sorted(brief.crashes, key=len)}
        entry = series.standing.get(case)
        # A pass under other conditions leaves a regression's cause standing.
        failing = entry and (entry if entry.result.status is Status.FAILED else entry.regressed)
        if failing:
            sharper.pop(failing.result.signature, None)
        for failures in brief.failures:
            first, last = series.headers[failures.first], series.headers[failures.last]
            signature = sharper.get(failures.example.signature, failures.example.signature)
            if not (cause := causes.get(signature)):
                example = replace(failures.example, signature=signature)
                cause = causes[signature] = RootCause(example, first, last)
            cause.first_seen = min(cause.first_seen, first, key=lambda run: run.order)
            cause.last_seen = max(cause.last_seen, last, key=lambda run: run.order)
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


def forecast_of(series: Series) -> Forecast | None:
    """None if it would only repeat the list of causes."""
    needs, searched = {}, 0
    for case, entry in series.standing.items():
        result = entry.result
        if result.is_failure and result.signature and not result.reference_suspect:
            blockers = series.briefs[case].blockers
            searched += bool(blockers and blockers.distinct)
            needs[case] = (blockers.signatures if blockers else None) or frozenset(
                [result.signature, *series.forms.waiting_behind(result)]
            )
    has_news = searched or any(len(signatures) > 1 for signatures in needs.values())
    return forecast(needs, searched) if has_news else None
