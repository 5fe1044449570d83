"""Folds a series' runs, one at a time, into all that the site shows of it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from report.changes import Kind, gist
from report.diff import TOTAL, Diff, diff
from report.forms import Forms
from report.history.standing import Entry, Standing, advance
from report.repeating import source_arguments
from report.setups import setup_change
from report.site.run_figures import StageTime, funnel, stage_times
from report.site.tracks import Track
from report.steps import Step
from zoo_checker.results import CaseId, Run, RunHeader, Selection, Stage, Status


@dataclass(frozen=True)
class RunView:
    header: RunHeader
    previous: RunHeader | None
    selection: Selection
    diff: Diff
    # Of this run's own results.
    counts: Counter[Status]
    funnel: list[tuple[str, int]]
    times: list[StageTime]
    # Of the standing after it: by source, status and stage.
    tally: Counter[tuple[str, Status, Stage | None]]
    # Entries that differ from the standing before it; None for a case that left.
    moves: dict[CaseId, Entry | None]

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
    standing: Standing = field(default_factory=dict)
    tracks: dict[CaseId, Track] = field(default_factory=lambda: defaultdict(Track))
    source_arguments: dict[CaseId, tuple[str, ...]] = field(default_factory=dict)
    # The last run of the previous compiler build, so that a rerun does not bury the night's news.
    # While there is only one build, the previous run.
    baseline: RunHeader | None = None
    news: Diff = field(default_factory=lambda: Diff([], {}, [], {}, {}, [], []))

    @property
    def latest(self) -> RunView:
        return self.runs[-1]

    @cached_property
    def forms(self) -> Forms:
        return Forms(self.standing)

    @cached_property
    def steps_by_case(self) -> dict[CaseId, list[Step]]:
        found = defaultdict(list)
        for step in self.news.steps:
            found[step.case].append(step)
        return found

    @property
    def suspects(self) -> int:
        return sum(entry.result.reference_suspect for entry in self.standing.values())


def fold_series(name: str, runs: Iterable[Run]) -> Series:
    series = Series(name)
    baseline_standing: Standing = {}
    has_earlier_build = False
    run = None
    for run in runs:
        if series.runs:
            previous = series.latest.header
            new_build = previous.toolchain.identity != run.toolchain.identity
            if new_build or not has_earlier_build:
                series.baseline, baseline_standing = previous, series.standing
            has_earlier_build |= new_build
        _add_run(series, run)
    if run:
        series.news = diff(baseline_standing, series.standing, run)
    series.tracks = dict(series.tracks)
    return series


def _add_run(series: Series, run: Run) -> None:
    position = len(series.runs)
    before, after = series.standing, advance(series.standing, run)
    moves: dict[CaseId, Entry | None] = dict.fromkeys(before.keys() - after.keys())
    for case in moves:
        series.tracks[case].remove(position)
    for result in run.results:
        series.tracks[result.case].add(position, result)
        old, new = before.get(result.case), after.get(result.case)
        if new and not (old and gist(old.result) == gist(new.result)):
            moves[result.case] = new

    series.runs.append(
        RunView(
            header=run.header,
            previous=series.latest.header if series.runs else None,
            selection=run.selection,
            diff=_without_long_lists(diff(before, after, run)),
            counts=Counter(result.status for result in run.results),
            funnel=funnel(run),
            times=stage_times(run),
            tally=Counter(
                (case.partition("/")[0], entry.result.status, entry.result.stage)
                for case, entry in after.items()
            ),
            moves=moves,
        )
    )
    series.standing = after
    series.source_arguments.update(source_arguments(run))


def _without_long_lists(changes: Diff) -> Diff:
    """Kept for every run, the whole lists of open and broken ones would fill memory."""
    fresh = {c.case: changes.open[c.case] for c in changes.changes if c.case in changes.open}
    return replace(changes, open=fresh, broken=[])
