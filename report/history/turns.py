"""What history knows of one case: where its verdict last turned, or a figure last stepped."""

from dataclasses import dataclass

from msgspec.structs import replace

from report.analysis.changes import Kind, are_comparable, compare_verdicts, have_one_model
from report.analysis.figures import Figure
from report.analysis.standing import Standing, advance
from report.analysis.steps import steps_between
from report.history.store import History, StoredRun
from zoo_checker.results import CaseId, Result, RunHeader, Status

_RUNS_FOR_A_STEP = 100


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


def last_step(history: History, series: str, case: CaseId, figure: Figure) -> Turn | None:
    """Returns the runs on either side of the figure's last step. The good one has the less."""
    standing: Standing = {}
    builds: dict[object, RunHeader] = {}
    turn = None
    for run in history.load(history.series().get(series, [])[-_RUNS_FOR_A_STEP:]):
        before, own = standing, [result for result in run.results if result.case == case]
        standing = advance(before, replace(run, results=own, sources=()))
        builds[run.toolchain.identity] = run.header
        for step in steps_between(before, standing):
            base = builds.get(step.paired.identity) if step.paired else before[case].verdict_run
            if step.figure is figure and base and base.toolchain.identity != run.toolchain.identity:
                turn = Turn(base, run.header) if step.worse else Turn(run.header, base)
    return turn


def failing_since(history: History, runs: list[StoredRun], case: CaseId) -> RunHeader | None:
    """Returns the first run with a verdict on the case, if every one of them is a failure."""
    first = None
    for run in history.load(runs):
        for result in (r for r in run.results if r.case == case and r.is_verdict):
            if not result.is_failure:
                return None
            first = first or run.header
    return first
