"""What history knows of one case: where its verdict last turned, and what fails like it."""

from dataclasses import dataclass

from msgspec.structs import replace

from report.analysis.changes import Kind, are_comparable, compare_verdicts, have_one_model
from report.history.store import History, StoredRun
from zoo_checker.results import CaseId, Result, RunHeader, Status


@dataclass(frozen=True)
class Turn:
    """Neighbouring verdicts. After a fix, `good` is the later one."""

    good: RunHeader
    bad: RunHeader


def last_turn(history: History, series: str, case: CaseId) -> Turn | None:
    """From the newest run backwards, as most turns that are asked about are recent."""
    later: tuple[Result, RunHeader] | None = None
    for run in history.load(history.series().get(series, [])[::-1]):
        result = next((r for r in run.results if r.case == case and r.is_verdict), None)
        if result is None:
            continue
        if later and have_one_model(result, later[0]) and not are_comparable(result, later[0]):
            # A night with other data for the same model.
            if result.also_passed != later[0].digest:
                continue
            result = replace(result, digest=result.also_passed)
        if later and later[0].status is not result.status:
            if compare_verdicts(result, later[0]) is Kind.SUITE_CHANGED:
                return None
            ends = (run.header, later[1])
            return Turn(*(ends if result.status is Status.PASSED else ends[::-1]))
        later = result, run.header
    return None


def failing_since(history: History, runs: list[StoredRun], case: CaseId) -> RunHeader | None:
    """Returns the first run with a verdict on the case, if every one of them is a failure."""
    first = None
    for run in history.load(runs):
        for result in (r for r in run.results if r.case == case and r.is_verdict):
            if not result.is_failure:
                return None
            first = first or run.header
    return first
