"""Classifies every change between two standings. Pure: diffs are computed, never stored."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from operator import attrgetter

from report.analysis.changes import Kind, compare_verdicts, outline
from report.analysis.standing import Entry, Standing, departed_from
from report.analysis.steps import Step, by_importance, steps_between
from zoo_checker.results import CaseId, Result, Run, Status, TextId

TOTAL = "total"
_NEWS_OF_IREE = (Kind.REGRESSED, Kind.FIXED, Kind.CHANGED)
LISTS = (Status.PASSED.value, Status.FAILED.value, Status.SKIPPED.value, TOTAL)


@dataclass(frozen=True, slots=True)
class Change:
    case: CaseId
    kind: Kind
    before: Result | None
    # Only an outline for a new case, since on a first night that is every case.
    after: Result | None
    log: TextId | None = None

    @property
    def worse(self) -> bool:
        if self.kind is not Kind.CHANGED or not self.before or not self.after:
            return False
        return self.after.is_worse_than(self.before.cause)


def _empty_lists() -> dict[str, list[CaseId]]:
    return {name: [] for name in LISTS}


@dataclass(frozen=True)
class Diff:
    changes: list[Change] = field(default_factory=list)
    # Regressions that have not passed since, those of this run included. Each is the state that
    # fails, which may be under other conditions than the latest verdict.
    open: dict[CaseId, Entry] = field(default_factory=dict)
    # Cases that fail in this run, having regressed or got worse under this very compiler build.
    alarms: list[CaseId] = field(default_factory=list)
    entered: dict[str, list[CaseId]] = field(default_factory=_empty_lists)
    dropped: dict[str, list[CaseId]] = field(default_factory=_empty_lists)
    # This run's results that are not what its configuration expects.
    broken: list[Result] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)

    def of_kind(self, kind: Kind) -> list[Change]:
        return [change for change in self.changes if change.kind == kind]

    @property
    def skipped(self) -> list[CaseId]:
        """The cases that are newly skipped. A skip hides a verdict, and so is no change of one."""
        return self.entered[Status.SKIPPED]

    @property
    def unskipped(self) -> list[CaseId]:
        """The cases that are skipped no longer, with nothing else to report."""
        changed = {change.case for change in self.changes}
        return [case for case in self.dropped[Status.SKIPPED] if case not in changed]

    @property
    def is_empty(self) -> bool:
        return not (self.changes or self.steps or self.skipped or self.unskipped)


def diff(
    before: Standing,
    after: Standing,
    run: Run,
    unjudged: Mapping[CaseId, Result] | None = None,
    *,
    repeated: Set[CaseId] = frozenset(),
) -> Diff:
    """Compares two standings. `after` is as of `run`; `before` may be of any time and series.

    `unjudged` are the errors and flakes to list, by default those of the run. The cases in
    `repeated` are known to say the same in both.
    """
    unjudged = unjudged_in(run) if unjudged is None else unjudged
    departed, changes = departed_from(before), []
    entered, dropped = _empty_lists(), _empty_lists()
    for case in sorted({*before, *after}.difference(repeated).union(unjudged)):
        old, new = before.get(case), after.get(case)
        if old is new and case not in unjudged:
            continue
        if change := _classify(case, old, new, unjudged.get(case), departed.get(case)):
            changes.append(change)
        if not (old and new and old.result.status is new.result.status):
            for name in _lists(new) - _lists(old):
                entered[name].append(case)
            for name in _lists(old) - _lists(new):
                dropped[name].append(case)
    broken = (result for result in run.results if result.expected and result.breaks_expectation)
    return Diff(
        changes=changes,
        open=_open_in(after),
        alarms=_alarms(after, run),
        entered=entered,
        dropped=dropped,
        broken=sorted(broken, key=attrgetter("case")),
        steps=by_importance(steps_between(before, after)),
    )


def _open_in(standing: Standing) -> dict[CaseId, Entry]:
    cases = sorted(case for case, entry in standing.items() if entry.regression or entry.set_aside)
    return {case: state for case in cases if (state := standing[case].regressed)}


def unjudged_in(run: Run) -> dict[CaseId, Result]:
    return {result.case: result for result in run.results if result.is_unjudged}


# A released name.
def joined(one: Diff, other: Diff) -> Diff:
    """Of two parts of one suite."""
    return Diff(
        changes=sorted([*one.changes, *other.changes], key=attrgetter("case")),
        open=dict(sorted((one.open | other.open).items())),
        alarms=sorted([*one.alarms, *other.alarms]),
        entered={name: sorted([*one.entered[name], *other.entered[name]]) for name in LISTS},
        dropped={name: sorted([*one.dropped[name], *other.dropped[name]]) for name in LISTS},
        broken=sorted([*one.broken, *other.broken], key=attrgetter("case")),
        steps=by_importance([*one.steps, *other.steps]),
    )


def _classify(
    case: CaseId,
    old: Entry | None,
    new: Entry | None,
    unjudged: Result | None,
    departed: Entry | None,
) -> Change | None:
    # First, so that a later error cannot hide what a verdict has shown.
    moved = _gravest_move(case, old or departed, new)
    if moved and moved.kind in _NEWS_OF_IREE:
        return moved
    if unjudged:
        kind = Kind.UNCHECKED if unjudged.status is Status.ERROR else Kind.FLAKY
        return Change(case, kind, old.result if old else None, unjudged, unjudged.log)
    if new is None:
        return Change(case, Kind.REMOVED, old.result if old else None, None)
    if new.result.status is not Status.SKIPPED and (old is None or old.verdict is None):
        before = old.result if old else None
        return Change(case, Kind.NEW, before, outline(new.result), new.result.log)
    return moved


def _gravest_move(case: CaseId, old: Entry | None, new: Entry | None) -> Change | None:
    """A rerun under other conditions must not hide what a run between the two has found."""
    latest = between_verdicts(case, old, new)
    if not (old and new and new.set_aside) or new.result.status is Status.SKIPPED:
        return latest
    states = (s for s in new.set_aside if _is_between(old, s, new) and not new.has_outdated(s))
    moves = list(filter(None, [latest, *(between_verdicts(case, old, s) for s in states)]))
    news = [move for move in moves if move.kind in _NEWS_OF_IREE]
    return min(news, key=lambda m: (m.kind is not Kind.REGRESSED, not m.worse), default=latest)


def _is_between(old: Entry, state: Entry, new: Entry) -> bool:
    first, run, last = old.verdict_run, state.verdict_run, new.verdict_run
    if not (first and run and last) or first.config.name != run.config.name:
        return False
    return first.order < run.order < last.order


def between_verdicts(case: CaseId, old: Entry | None, new: Entry | None) -> Change | None:
    """Compares the verdicts of two entries, if both have one."""
    if old is None or new is None or old is new or new.result.status is Status.SKIPPED:
        return None
    before = old.baseline_for(new.result).verdict
    kind = before and compare_verdicts(before, new.result)
    return Change(case, kind, before, new.result, new.result.log) if kind else None


def _lists(entry: Entry | None) -> set[str]:
    return {entry.result.status.value, TOTAL} if entry else set()


def _alarms(after: Standing, run: Run) -> list[CaseId]:
    failures, build = (r.case for r in run.results if r.is_failure), run.toolchain.identity
    alarms = ((case, after[case].alarm_run) for case in failures)
    return sorted(case for case, alarm in alarms if alarm and alarm.toolchain.identity == build)
