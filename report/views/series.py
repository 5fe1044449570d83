"""All that the site shows of a series."""

from collections import Counter, defaultdict
from collections.abc import MutableMapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from report.analysis.changes import Kind
from report.analysis.diff import TOTAL, Diff
from report.analysis.forms import Forms
from report.analysis.setups import setup_change
from report.analysis.standing import Entry, Origin
from report.analysis.steps import Step
from report.views.run_figures import StageTime
from report.views.tracks import Track
from zoo_checker.results import UNFINISHED, CaseId, Result, RunHeader, Selection, Stage, Status

# Cases by source, status and stage.
Tally = Counter[tuple[str, Status, Stage | None]]


class Move(NamedTuple):
    """An entry of a standing, in outline."""

    result: Result
    verdict: Result | None = None
    digest: str | None = None
    model_digest: str | None = None
    # Verdicts under other conditions, each with its two digests and `Entry.regressed_after`.
    alternatives: tuple[tuple[Result, str | None, str | None, bool], ...] = ()


@dataclass
class RunView:
    header: RunHeader
    previous: RunHeader | None
    selection: Selection
    # Of this run's own results.
    counts: Counter[Status]
    funnel: list[tuple[str, int]]
    times: list[StageTime]
    diff: Diff = field(default_factory=Diff)
    # Of the standing after it.
    tally: Tally = field(default_factory=Counter)
    # Entries that differ from the standing before it; None for a case that left.
    moves: MutableMapping[CaseId, Move | None] = field(default_factory=dict)

    @property
    def standing_counts(self) -> Counter[Status]:
        counts: Counter[Status] = Counter()
        for (_, status, _), count in self.tally.items():
            counts[status] += count
        return counts

    @property
    def passed_unrun(self) -> int:
        """Cases that the configuration only compiles, in a series that runs the rest."""
        unrun = (n for (_, *key), n in self.tally.items() if key == [Status.PASSED, Stage.COMPILE])
        return 0 if self.header.compile_only else sum(unrun)

    @property
    def setup_change(self) -> str | None:
        return setup_change(self.previous, self.header) if self.previous else None

    @property
    def suite_change(self) -> str | None:
        """What other than IREE moved the counts."""
        amounts = (
            (len(self.diff.entered[TOTAL]), "added"),
            (len(self.diff.dropped[TOTAL]), "removed"),
            (len(self.diff.of_kind(Kind.SUITE_CHANGED)), "altered"),
        )
        parts = [f"{count:,} {verb}" for count, verb in amounts if count]
        if self.setup_change:
            parts.append("another setup")
        return ", ".join(parts) if parts and self.previous else None


@dataclass
class Series:
    name: str
    runs: list[RunView] = field(default_factory=list)
    standing: MutableMapping[CaseId, Entry] = field(default_factory=dict)
    tracks: MutableMapping[CaseId, Track] = field(default_factory=dict)
    # The latest listing of each source that a run has taken in turns.
    rotated: dict[Origin, tuple[CaseId, ...]] = field(default_factory=dict, kw_only=True)
    # The last run of the previous compiler build, so that a rerun does not bury the night's news.
    # While there is only one build, the previous run.
    baseline: RunHeader | None = None
    news: Diff = field(default_factory=Diff)
    # For each run, a name for the content of history up to it. Empty without an index.
    chain: list[str] = field(default_factory=list, kw_only=True)

    @property
    def latest(self) -> RunView:
        return self.runs[-1]

    @property
    def is_incomplete(self) -> bool:
        """Whether the latest run was cut short, or an earlier one of its build left cases."""
        unchecked = (change.after for change in self.news.of_kind(Kind.UNCHECKED))
        is_left = any(result and result.reason in UNFINISHED for result in unchecked)
        return is_left or not self.latest.header.complete

    @cached_property
    def forms(self) -> Forms:
        return Forms(self.standing)

    @cached_property
    def steps_by_case(self) -> dict[CaseId, list[Step]]:
        found = defaultdict(list)
        for step in self.news.steps:
            found[step.case].append(step)
        return found

    @cached_property
    def suspects(self) -> int:
        return sum(entry.result.reference_suspect for entry in self.standing.values())
