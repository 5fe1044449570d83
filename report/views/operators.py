"""Does IREE support this operator, on which target, and since when?"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from report.analysis.setups import setup_change
from report.views.series import Series
from report.wording import COMPILED_NOT_RUN
from zoo_checker.results import CaseId, Result, RunHeader, Status, Verified

_OPERATOR_SUITE = "ops/"


@dataclass(frozen=True)
class Support:
    passed: int
    judged: int
    # If all pass, the first run in which all are known to; else the oldest unbroken pass.
    since: RunHeader | None
    perhaps_earlier: bool
    # Whether a failure ended there because its case or the flags changed, for all that is known.
    since_altered: bool = False
    regressed: int = 0
    # What else qualifies the figures, such as "2 by shape only".
    remarks: Sequence[str] = ()

    @property
    def level(self) -> str:
        if not self.judged:
            return "untested"
        is_whole = self.passed == self.judged and not self.regressed
        return "none" if not self.passed else "all" if is_whole else "some"


@dataclass
class Operator:
    """Only `own` cases speak against an operator: in the others, another may be at fault."""

    name: str
    own: list[CaseId] = field(default_factory=list)
    combined: list[CaseId] = field(default_factory=list)
    models: list[CaseId] = field(default_factory=list)


def operators_in(all_series: Sequence[Series]) -> list[Operator]:
    operators: dict[str, Operator] = {}
    for case in sorted({case for series in all_series for case in series.standing}):
        briefs = (series.briefs[case] for series in all_series[::-1] if case in series.standing)
        names = next((brief.operators for brief in briefs if brief.operators), ())
        tested = set(names) - {"Constant"} or set(names)
        for name in names:
            operator = operators.setdefault(name, Operator(name))
            if not case.startswith(_OPERATOR_SUITE):
                operator.models.append(case)
            else:
                (operator.own if tested == {name} else operator.combined).append(case)
    return sorted(operators.values(), key=lambda op: ("::" in op.name, op.name.lower(), op.name))


def support(cases: Sequence[CaseId], series: Series) -> Support:
    entries = [series.standing[case] for case in cases if case in series.standing]
    results = [entry.result for entry in entries]
    unrun = [r for r in results if r.is_unrun and not series.latest.header.compile_only]
    judged = [r for r in results if r.is_verdict and not r.reference_suspect and r not in unrun]
    starts = [_start(series, r) for r in judged if r.status is Status.PASSED]
    regressed = sum(entry.open_regression is not None for entry in entries)
    choose = max if len(starts) == len(judged) and not regressed else min
    since = choose((start.run for start in starts), default=None)
    ended = [start.failure_was_alike for start in starts if start.run == since]
    remarks = {
        "by shape only": sum(r.verified is Verified.SHAPES for r in judged if not r.is_failure),
        "from an older build": sum(map(series.is_from_older_build, entries)),
        COMPILED_NOT_RUN: len(unrun),
        "with a suspect reference": sum(r.reference_suspect for r in results),
        "skipped": sum(r.status is Status.SKIPPED for r in results),
    }
    return Support(
        passed=len(starts),
        judged=len(judged),
        since=None if since is None else series.headers[since],
        perhaps_earlier=all(alike is None for alike in ended),
        since_altered=False in ended,
        regressed=regressed,
        remarks=[f"{count:,} {words}" for words, count in remarks.items() if count],
    )


class _Start(NamedTuple):
    run: int
    # Whether the failure before it was under the same conditions. None if there was none.
    failure_was_alike: bool | None


def _start(series: Series, passed: Result) -> _Start:
    """Finds the run since which a case has passed as it does now."""
    passing = series.briefs[passed.case].passing
    assert passing
    if passing.last_failure is None:
        return _Start(passing.since, None)
    runs = series.headers[passing.last_failure], series.headers[passing.since]
    return _Start(passing.since, passing.failure_was_alike and not setup_change(*runs))
