"""Classifies every change between two standings. Pure: diffs are computed, never stored."""

from dataclasses import dataclass

from report.changes import Kind, compare_verdicts
from report.figures import Concern
from report.history.standing import Entry, Standing
from report.steps import Step, by_importance, steps_of
from zoo_checker.results import CaseId, Result, Run, Status

TOTAL = "total"
LISTS = (Status.PASSED.value, Status.FAILED.value, Status.SKIPPED.value, TOTAL)


@dataclass(frozen=True, slots=True)
class Change:
    case: CaseId
    kind: Kind
    before: Result | None
    after: Result | None

    @property
    def worse(self) -> bool:
        if self.kind is not Kind.CHANGED or not self.before or not self.after:
            return False
        return self.after.is_worse_than(self.before)


@dataclass(frozen=True)
class Diff:
    changes: list[Change]
    # Regressions that have not passed since, those of this run included.
    open: dict[CaseId, Entry]
    # Cases that fail in this run, having regressed or got worse under this very compiler build.
    alarms: list[CaseId]
    entered: dict[str, list[CaseId]]
    dropped: dict[str, list[CaseId]]
    # This run's results that are not what its configuration expects.
    broken: list[Result]
    steps: list[Step]

    def worse_in(self, concern: Concern) -> list[CaseId]:
        return sorted({s.case for s in self.steps if s.worse and s.figure.concern is concern})

    def of_kind(self, kind: Kind) -> list[Change]:
        return [change for change in self.changes if change.kind == kind]


def diff(before: Standing, after: Standing, run: Run) -> Diff:
    """`after` is the standing as of `run`. `before` may be of any time, and of any series."""
    unjudged = {r.case: r for r in run.results if r.flaky or r.status is Status.ERROR}
    changes = []
    steps: list[Step] = []
    entered: dict[str, list[CaseId]] = {name: [] for name in LISTS}
    dropped: dict[str, list[CaseId]] = {name: [] for name in LISTS}
    for case in sorted(before.keys() | after.keys() | unjudged.keys()):
        old, new = before.get(case), after.get(case)
        if change := _classify(case, old, new, unjudged.get(case)):
            changes.append(change)
        if old and new and old.recent and new.recent and new.recent != old.recent:
            steps += steps_of(case, old.recent, new.recent)
        if not (old and new and old.result.status is new.result.status):
            for name in _lists(new) - _lists(old):
                entered[name].append(case)
            for name in _lists(old) - _lists(new):
                dropped[name].append(case)
    return Diff(
        changes=changes,
        open=dict(sorted((case, entry) for case, entry in after.items() if entry.open_regression)),
        alarms=_alarms(after, run),
        entered=entered,
        dropped=dropped,
        broken=[result for result in run.results if result.breaks_expectation],
        steps=by_importance(steps),
    )


def _classify(
    case: CaseId, old: Entry | None, new: Entry | None, unjudged: Result | None
) -> Change | None:
    if unjudged:
        kind = Kind.UNCHECKED if unjudged.status is Status.ERROR else Kind.FLAKY
        return Change(case, kind, old.result if old else None, unjudged)
    if new is None:
        return Change(case, Kind.REMOVED, old.result if old else None, None)
    if new.result.status is Status.SKIPPED:
        return None
    if old is None or old.verdict is None:
        return Change(case, Kind.NEW, old.result if old else None, new.result)
    difference = compare_verdicts(old.verdict, new.result)
    return Change(case, difference, old.verdict, new.result) if difference else None


def _lists(entry: Entry | None) -> set[str]:
    return {entry.result.status.value, TOTAL} if entry else set()


def _alarms(after: Standing, run: Run) -> list[CaseId]:
    failures = (r.case for r in run.results if r.is_failure)
    return sorted(
        case
        for case in failures
        if (alarm := after[case].alarm_run) and alarm.toolchain.identity == run.toolchain.identity
    )
