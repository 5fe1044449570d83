"""What a diff has to say, in the order in which a compiler engineer wants to hear it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate

from report.analysis.changes import Kind, fail_alike
from report.analysis.diff import Change, Diff
from report.analysis.figures import Concern
from report.analysis.standing import Regression
from report.analysis.steps import Step, cases_worse_in
from report.wording import counted, severity
from zoo_checker.results import CaseId, Result, TextId

_MINOR_KINDS = (
    Kind.CHANGED,
    Kind.SUITE_CHANGED,
    Kind.FLAKY,
    Kind.UNCHECKED,
    Kind.NEW,
    Kind.REMOVED,
)
_SETBACK_WORDS = {Concern.PERFORMANCE: "costlier", Concern.ACCURACY: "less accurate"}


@dataclass(frozen=True, slots=True)
class Row:
    case: CaseId
    before: Result | None
    after: Result | None
    log: TextId | None
    regression: Regression | None


@dataclass(frozen=True)
class Group:
    """Rows that share a cause. `failure` is one of their failures."""

    failure: Result
    rows: list[Row]

    @property
    def triaged(self) -> Result | None:
        """The failure with this cause that a nightly has bisected and reduced."""
        found = (triaged_failure(row.after, row.regression) for row in self.rows)
        return next(filter(None, found), None)


@dataclass(frozen=True)
class News:
    regressed: list[Group]
    worse: list[Group]
    still_open: list[Group]
    fixed: list[Group]
    minor: dict[Kind, list[Row]]
    setbacks: list[Step]
    gains: list[Step]
    # By "skipped" and "unskipped".
    skips: dict[str, list[CaseId]] = field(default_factory=dict)
    # As numbers too, since the view of an old run keeps no long lists.
    open_earlier: int = 0
    broken: int = 0

    @property
    def alarming(self) -> bool:
        return bool(unexpected([*self.regressed, *self.worse]))

    @property
    def headline(self) -> str:
        """Such as "3 regressions, 12 fixes"."""
        regressed, worse, fixed = map(count_rows, (self.regressed, self.worse, self.fixed))
        parts = [counted(regressed, "regression") if regressed else "no regressions"]
        parts += [f"{counted(worse, 'failure')} worse"] if worse else []
        parts += [counted(fixed, "fix", "fixes")] if fixed else []
        for concern, words in _SETBACK_WORDS.items():
            cases = cases_worse_in(concern, self.setbacks)
            parts += [f"{counted(len(cases), 'case')} {words}"] if cases else []
        return ", ".join(parts).capitalize()

    @property
    def tail(self) -> str:
        """What follows the headline and its baseline, such as "; 2 unchecked"."""
        unchecked = len(self.minor.get(Kind.UNCHECKED, ()))
        failures = [*self.regressed, *self.worse]
        expected = count_rows(failures) - unexpected(failures)
        parts = (
            expected and f"{expected:,} failing as expected",
            self.open_earlier and f"{counted(self.open_earlier, 'earlier regression')} still open",
            self.broken and counted(self.broken, "broken expectation"),
            unchecked and f"{unchecked:,} unchecked",
        )
        return "".join(f"; {part}" for part in parts if part)

    @property
    def tone(self) -> str:
        """One of bad, open and neutral."""
        return "bad" if self.alarming or self.broken else "open" if self.open_earlier else "neutral"

    def since(self, baseline: str) -> str:
        return f"{self.headline} since {baseline}{self.tail}."


def triaged_failure(result: Result | None, regression: Regression | None) -> Result | None:
    """Returns the result, or the regression's first failure if that is alike, with its triage."""
    failures = (result, regression.first_failure if regression else None)
    return next(
        (one for one in failures if result and one and one.triage and fail_alike(one, result)), None
    )


def leading_groups(groups: Sequence[Group], rows: int) -> Sequence[Group]:
    """Returns the first groups, up to the one that brings them to so many rows."""
    totals = list(accumulate(len(group.rows) for group in groups))
    return groups[: bisect_left(totals, rows) + 1]


def count_rows(groups: Iterable[Group]) -> int:
    return sum(len(group.rows) for group in groups)


def unexpected(groups: Iterable[Group]) -> int:
    """Counts the rows whose failure the configuration does not expect."""
    return sum(not (r.after and r.after.fails_as_expected) for group in groups for r in group.rows)


def news_of(diff: Diff) -> News:
    def row(change: Change) -> Row:
        entry = diff.open.get(change.case)
        regression = entry.regression if entry else None
        return Row(change.case, change.before, change.after, change.log, regression)

    regressed = [row(change) for change in diff.of_kind(Kind.REGRESSED)]
    fresh = {item.case for item in regressed}
    still_open = [
        Row(case, entry.regression.passed, entry.result, entry.result.log, entry.regression)
        for case, entry in diff.open.items()
        if entry.regression and case not in fresh
    ]
    # Youngest first: Saturday's break matters more on Monday than last spring's.
    still_open.sort(key=_first_bad_order, reverse=True)
    minor = {k: [row(c) for c in diff.of_kind(k) if not c.worse] for k in _MINOR_KINDS}
    skips = {"skipped": diff.skipped, "unskipped": diff.unskipped}
    return News(
        regressed=_by_cause((item.after, item) for item in regressed),
        worse=_by_cause((change.after, row(change)) for change in diff.changes if change.worse),
        still_open=_by_cause(((item.after, item) for item in still_open), largest_first=False),
        fixed=_by_cause((change.before, row(change)) for change in diff.of_kind(Kind.FIXED)),
        minor={kind: rows for kind, rows in minor.items() if rows},
        setbacks=[step for step in diff.steps if step.worse],
        gains=[step for step in diff.steps if not step.worse],
        skips={name: cases for name, cases in skips.items() if cases},
        open_earlier=len(still_open),
        broken=len(diff.broken),
    )


def _first_bad_order(row: Row) -> tuple[datetime, datetime, str]:
    assert row.regression
    return row.regression.first_bad.order


def _by_cause(rows: Iterable[tuple[Result | None, Row]], largest_first: bool = True) -> list[Group]:
    """The most severe first; among equals the largest, or else as they came."""
    failures: dict[str | None, Result] = {}
    grouped: dict[str | None, list[Row]] = defaultdict(list)
    for failure, row in rows:
        assert failure
        failures.setdefault(failure.signature, failure)
        grouped[failure.signature].append(row)
    groups = [Group(failures[signature], members) for signature, members in grouped.items()]
    if largest_first:
        groups.sort(key=lambda group: -len(group.rows))
    return sorted(groups, key=lambda group: severity(group.failure))
