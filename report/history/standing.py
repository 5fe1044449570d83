"""A series' standing: each case's latest verdict or skip, as of some run."""

import sys
from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from report.changes import Kind, compare_verdicts
from report.figures import Recent, Sampler
from zoo_checker.results import CaseId, Result, Run, RunHeader, Status

# A source's prefix and origin.
Origin = tuple[str, str]


class Regression(Struct, frozen=True, gc=False):
    passed: Result
    last_good: RunHeader
    first_bad: RunHeader


class Entry(Struct, frozen=True, gc=False):
    result: Result
    origin: Origin | None
    # A skip hides the latest verdict, but the next verdict is still compared with it.
    verdict: Result | None = None
    verdict_run: RunHeader | None = None
    regression: Regression | None = None
    # The run in which the present failure regressed or got worse.
    alarm_run: RunHeader | None = None
    # They outlast failures, so that a fix is compared with what came before.
    recent: Recent = b""

    @property
    def open_regression(self) -> Regression | None:
        return self.regression if self.result.status is Status.FAILED else None


Standing = Mapping[CaseId, Entry]


def standing_after(runs: Iterable[Run]) -> Standing:
    standing: Standing = {}
    for run in runs:
        standing = advance(standing, run)
    return standing


def advance(standing: Standing, run: Run) -> Standing:
    return dict(entries_after(standing, run))


def entries_after(standing: Standing, run: Run) -> Iterator[tuple[CaseId, Entry]]:
    """Errors, flakes and cases that were not selected leave the standing as it was."""
    header, sampler = run.header, Sampler(run)
    origins: dict[CaseId, Origin] = {}
    for source in run.sources:
        origins.update(dict.fromkeys(source.listing, (source.prefix, source.origin)))
    listed = {(source.prefix, source.origin) for source in run.sources}

    untouched = dict.fromkeys(standing)
    for result in run.results:
        # Standings, diffs and tracks then share one copy of the name.
        case = sys.intern(result.case)
        earlier, origin = standing.get(case), origins.get(case)
        if result.is_verdict:
            recent = sampler.extended(earlier.recent if earlier else b"", result)
            alarms = _alarms_after(earlier, result, header)
            yield case, Entry(result, origin, result, header, *alarms, recent)
        elif result.status is Status.SKIPPED:
            yield case, _with_skip(earlier, result, origin)
        else:
            continue
        untouched.pop(case, None)
    for case in untouched:
        if case in origins or standing[case].origin not in listed:
            yield case, standing[case]


def _with_skip(earlier: Entry | None, skip: Result, origin: Origin | None) -> Entry:
    return replace(earlier, result=skip, origin=origin) if earlier else Entry(skip, origin)


def _alarms_after(
    earlier: Entry | None, result: Result, run: RunHeader
) -> tuple[Regression | None, RunHeader | None]:
    is_settled = result.status is Status.PASSED or result.fails_as_expected
    if is_settled or not (earlier and earlier.verdict and earlier.verdict_run):
        return None, None
    kind = compare_verdicts(earlier.verdict, result)
    regression, alarm_run = earlier.regression, earlier.alarm_run
    if kind is Kind.REGRESSED:
        regression, alarm_run = Regression(earlier.verdict, earlier.verdict_run, run), run
    elif kind is Kind.CHANGED and result.is_worse_than(earlier.verdict.cause):
        alarm_run = run
    return regression, alarm_run
