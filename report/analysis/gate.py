"""From a run and its diff to the exit status. Pure."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from report.analysis.changes import Kind
from report.analysis.diff import Diff
from report.analysis.entries import Entry
from report.analysis.figures import Concern
from report.analysis.steps import cases_worse_in
from zoo_checker.results import UNFINISHED, Reason, Run, Status


class FailOn(StrEnum):
    REGRESSION = "regression"
    OPEN = "open"
    FAILURE = "failure"
    NEVER = "never"
    # For a pull request, which is not to blame for what history holds already.
    CHANGE = "change"


@dataclass(frozen=True)
class Decision:
    status: int
    why: str | None = None


def gate(
    run: Run,
    diff: Diff,
    fail_on: FailOn,
    also: Sequence[Concern] = (),
    revealed: Iterable[Entry] = (),
) -> Decision:
    """`revealed` are the regressions that the run brings to light in other builds."""
    count = sum(not state.is_unconfirmed for state in revealed)
    late = f"{count} regressed with another build, as this run shows" if count else None
    if trouble := _our_trouble(run):
        # The next build will not raise these alarms again, so they lead.
        alarms = _alarm_words(diff) if diff.alarms else None
        return Decision(2, "; also, ".join(filter(None, (alarms, late, trouble))))
    unmeasured = sum(result.benchmark_failed for result in run.results)
    if unmeasured and Concern.PERFORMANCE in also:
        return Decision(2, f"the latency of {unmeasured} could not be measured")
    decision = _by_verdicts(run, diff, fail_on)
    if late and not decision.status and fail_on in (FailOn.REGRESSION, FailOn.OPEN):
        return Decision(1, late)
    for concern in also if not decision.status else ():
        if cases := cases_worse_in(concern, diff.steps):
            return Decision(1, f"{len(cases)} got worse in {concern}")
    return decision


def _by_verdicts(run: Run, diff: Diff, fail_on: FailOn) -> Decision:
    failed = sum(result.is_failure and not result.fails_as_expected for result in run.results)
    if fail_on is FailOn.FAILURE and failed:
        return Decision(1, f"{failed} failed")
    if fail_on in (FailOn.REGRESSION, FailOn.OPEN) and diff.alarms:
        return Decision(1, _alarm_words(diff))
    alarms = set(diff.alarms)
    news = sum(
        change.kind is Kind.REGRESSED or change.worse
        for change in diff.changes
        if change.case in alarms
    )
    if fail_on is FailOn.CHANGE and news:
        return Decision(1, f"{news} regressed or got worse")
    if fail_on is not FailOn.NEVER and diff.broken:
        return Decision(1, f"{len(diff.broken)} did not do as the configuration expects")
    if fail_on is FailOn.OPEN and diff.open:
        return Decision(1, f"{len(diff.open)} regressed earlier and still open")
    return Decision(0)


def _alarm_words(diff: Diff) -> str:
    return f"{len(diff.alarms)} regressed or got worse with this compiler build"


def _our_trouble(run: Run) -> str | None:
    errors = {result.case: result for result in run.results if result.status is Status.ERROR}
    if not errors:
        return None
    if unfinished := [result for result in errors.values() if result.reason in UNFINISHED]:
        return f"the run is incomplete, with {len(unfinished)} unchecked: {unfinished[0].message}"
    for case, result in errors.items():
        if result.reason is Reason.INTERNAL:
            return f"{case} met a bug in Zoo Runner"
        if case in run.selection.named_exactly:
            return f"{case} was asked for by name and could not be checked"
    attempted = {result.case for result in run.results if result.status is not Status.SKIPPED}
    if run.selection.rotate:
        # One turn may hold just one case of a source.
        return "no case could be checked" if attempted <= errors.keys() else None
    for source in run.sources:
        cases = attempted.intersection(source.listing)
        if cases and cases <= errors.keys():
            return f"no case from {source.prefix} could be checked"
    return None
