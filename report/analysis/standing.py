"""A series' standing: each case's latest verdict or skip, as of some run."""

import sys
from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from report.analysis.changes import Kind, are_comparable, compare_verdicts, have_one_model
from report.analysis.figures import Recent, Sampler
from zoo_checker.results import CaseId, Reference, Result, Run, RunHeader, Status

# A source's prefix and origin.
Origin = tuple[str, str]
_MOST_SET_ASIDE = 3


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
    # The latest verdicts on the same model with other data, the newest first. A zoo model has
    # its stored data on one night, and generated data on another.
    set_aside: tuple["Entry", ...] = ()

    @property
    def alternatives(self) -> tuple["Entry", ...]:
        """None for an open regression, which would raise its alarm again with the other data."""
        return () if self.regression else self.set_aside

    def baseline_for(self, result: Result) -> "Entry":
        """The entry whose verdict `result` is to be compared with."""
        if self.verdict is None or are_comparable(self.verdict, result):
            return self
        return next((e for e in self.alternatives if e.result.digest == result.digest), self)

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
            alarms = _alarms_after(earlier and earlier.baseline_for(result), result, header)
            set_aside = _set_aside(earlier, result, header)
            yield case, Entry(result, origin, result, header, *alarms, recent, set_aside)
        elif result.status is Status.SKIPPED:
            yield case, _with_skip(earlier, result, origin)
        else:
            continue
        untouched.pop(case, None)
    for case in untouched:
        if case in origins or standing[case].origin not in listed:
            yield case, standing[case]


def _set_aside(earlier: Entry | None, result: Result, run: RunHeader) -> tuple[Entry, ...]:
    entries = list(earlier.set_aside) if earlier else []
    if earlier and earlier.verdict and earlier.verdict.digest != result.digest:
        entries.insert(0, replace(earlier, result=earlier.verdict, recent=b"", set_aside=()))
    if result.also_passed:
        twin = replace(
            result, digest=result.also_passed, also_passed=None, reference=Reference.ONNXRUNTIME
        )
        entries.insert(0, Entry(twin, None, twin, run))
    newest: dict[str | None, Entry] = {}
    for entry in entries:
        if entry.result.digest != result.digest and have_one_model(entry.result, result):
            newest.setdefault(entry.result.digest, entry)
    return tuple(newest.values())[:_MOST_SET_ASIDE]


def _with_skip(earlier: Entry | None, skip: Result, origin: Origin | None) -> Entry:
    return replace(earlier, result=skip, origin=origin) if earlier else Entry(skip, origin)


def _alarms_after(
    earlier: Entry | None, result: Result, run: RunHeader
) -> tuple[Regression | None, RunHeader | None]:
    is_settled = result.status is Status.PASSED or result.fails_as_expected
    if is_settled or not (earlier and earlier.verdict and earlier.verdict_run):
        return None, None
    before = earlier.verdict
    is_comparable = compare_verdicts(before, result) is not Kind.SUITE_CHANGED
    if not (is_comparable and result.is_alarming_after(before.status, before.cause)):
        return earlier.regression, earlier.alarm_run
    if before.status is Status.PASSED:
        return Regression(before, earlier.verdict_run, run), run
    return earlier.regression, run
