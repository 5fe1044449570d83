"""All that the site shows of a series."""

from collections import Counter, defaultdict
from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from report.analysis.changes import Kind
from report.analysis.counts import Counts, counted_as
from report.analysis.diff import TOTAL, Diff
from report.analysis.forms import Forms
from report.analysis.levels import Shift
from report.analysis.setups import setup_change
from report.analysis.standing import Entry, Origin
from report.analysis.steps import Step
from report.news import News, news_of
from report.views.briefs import Brief, brief_of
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
    # Verdicts under other conditions, each with its two digests, `Entry.regressed_after`,
    # and the id of its run if that is an earlier one than the latest verdict's and still news.
    alternatives: tuple[tuple[Result, str | None, str | None, bool, str | None], ...] = ()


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
    own: Counts = field(default=Counts(), kw_only=True)
    # Cases of the standing that this run has no result for.
    left_out: int = field(default=0, kw_only=True)
    # Of these, `diff` lists only those that are new in this run.
    open_earlier: int = field(default=0, kw_only=True)
    broken: int = field(default=0, kw_only=True)
    shift: Shift = field(default=Shift(), kw_only=True)
    # For a rerun: the errors and flakes of its build that still stand.
    unjudged: dict[CaseId, Result] | None = field(default=None, kw_only=True)

    @property
    def news(self) -> News:
        return replace(news_of(self.diff), open_earlier=self.open_earlier, broken=self.broken)

    @property
    def standing(self) -> Counts:
        """The counts of the standing after it."""
        return Counts(**sum(self.standing_by_source.values(), Counter[str]()))

    @property
    def standing_by_source(self) -> dict[str, Counter[str]]:
        found: dict[str, Counter[str]] = defaultdict(Counter)
        for (source, status, stage), count in self.tally.items():
            found[source][counted_as(Result(case="", status=status, stage=stage))] += count
        return found

    @property
    def is_rerun(self) -> bool:
        return bool(
            self.previous and self.previous.toolchain.identity == self.header.toolchain.identity
        )

    @property
    def marks(self) -> list[str]:
        """What sets it apart from a usual night."""
        marks = {
            "first run": not self.previous,
            "same build": self.is_rerun,
            "incomplete": not self.header.complete,
            f"partial: {self.counts.total():,} of {self.counts.total() + self.left_out:,} cases": (
                self.left_out
            ),
            f"suite: {self.suite_change}": self.suite_change,
        }
        return [words for words, applies in marks.items() if applies]

    @property
    def moved(self) -> dict[str, int]:
        """The counts of its news, for a row in a list of runs."""
        kinds = Counter("worse" if c.worse else c.kind.value for c in self.diff.changes)
        counts = {name: kinds[name] for name in ("regressed", "worse", "fixed")}
        return counts | {"broken": self.broken}

    @property
    def standing_counts(self) -> Counter[Status]:
        counts: Counter[Status] = Counter()
        for (_, status, _), count in self.tally.items():
            counts[status] += count
        return counts

    @property
    def passed_unrun(self) -> int:
        """Cases that the configuration only compiles, in a series that runs the rest."""
        return 0 if self.header.compile_only else self.standing.compiled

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
    """`runs` and `tracks` may be read from the index one by one, so do not go through them all.

    For that there are `headers`, `shifts` and `briefs`, which a fold sets beforehand.
    """

    name: str
    runs: Sequence[RunView] = field(default_factory=list)
    standing: MutableMapping[CaseId, Entry] = field(default_factory=dict)
    tracks: Mapping[CaseId, Track] = field(default_factory=dict)
    # The latest listing of each source that a run has taken in turns.
    rotated: dict[Origin, tuple[CaseId, ...]] = field(default_factory=dict, kw_only=True)
    # The last run of the previous compiler build, so that a rerun does not bury the night's news.
    # While there is only one build, the previous run.
    baseline: RunHeader | None = None
    news: Diff = field(default_factory=Diff)
    # For each run, a name for the content of history up to it. Empty without an index.
    chain: Sequence[str] = field(default_factory=list, kw_only=True)
    # How many of its run files cannot be read. Any of them may hold a regression.
    unreadable: int = field(default=0, kw_only=True)

    @cached_property
    def headers(self) -> list[RunHeader]:
        return [run.header for run in self.runs]

    @cached_property
    def shifts(self) -> list[Shift]:
        return [run.shift for run in self.runs]

    @cached_property
    def briefs(self) -> dict[CaseId, Brief]:
        return {case: brief_of(track) for case, track in self.tracks.items()}

    @cached_property
    def latest(self) -> RunView:
        return self.runs[-1]

    def main_run(self, run: RunHeader) -> RunHeader:
        """Returns the run that checked most with the same build: the night, and not a rerun."""
        return max(self.runs_of_build(run)[::-1], key=_verdicts_in).header

    def runs_of_build(self, run: RunHeader) -> list[RunView]:
        return [self.runs[n] for n in self._positions_by_build.get(run.toolchain.identity, ())]

    @cached_property
    def _positions_by_build(self) -> dict[object, list[int]]:
        found: dict[object, list[int]] = defaultdict(list)
        for position, header in enumerate(self.headers):
            found[header.toolchain.identity].append(position)
        return found

    def is_from_older_build(self, entry: Entry) -> bool:
        """Whether the entry's verdict is one that the newest build has not given."""
        run, latest = entry.verdict_run, self.latest.header
        is_older = run and run.toolchain.identity != latest.toolchain.identity
        return bool(is_older and entry.result.is_verdict)

    @property
    def unconfirmed(self) -> int:
        """Counts the open regressions that rest on one attempt."""
        return sum(state.is_unconfirmed for state in self.news.open.values())

    @cached_property
    def unrenewed(self) -> int:
        """Counts the verdicts that stand only because the newest build left the case unchecked."""
        entries = (self.standing.get(change.case) for change in self.news.of_kind(Kind.UNCHECKED))
        return sum(bool(entry and self.is_from_older_build(entry)) for entry in entries)

    @property
    def has_new_verdicts(self) -> bool:
        return any(map(_verdicts_in, self.runs_of_build(self.latest.header)))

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
    def unjudged(self) -> dict[CaseId, str]:
        """The cases that the newest build left "unchecked" or found "flaky"."""
        kinds = (Kind.UNCHECKED, Kind.FLAKY)
        return {c.case: c.kind.value for c in self.news.changes if c.kind in kinds}

    @cached_property
    def suspects(self) -> int:
        return sum(entry.result.reference_suspect for entry in self.standing.values())


def _verdicts_in(run: RunView) -> int:
    return run.own.passed + run.own.compiled + run.own.failed
