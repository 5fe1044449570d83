"""Folds a series' runs, one at a time and a part of the suite at a time, into a `Series`."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from msgspec import structs

from report.analysis.builds import BuildNews
from report.analysis.changes import Kind, gist, outline
from report.analysis.counts import Counts
from report.analysis.diff import Diff, diff, joined
from report.analysis.levels import Levels
from report.analysis.standing import Entry, Standing
from report.history.checkpoints import chain_of
from report.history.parts import WHOLE, parts_of_series
from report.history.standings import are_sound, checkpoints_of, save_standing
from report.history.store import History, StoredRun
from report.repeating import source_arguments
from report.views.run_figures import funnel, stage_times
from report.views.series import Move, RunView, Series, Tally
from report.views.tracks import Track
from zoo_checker.results import CaseId, Run, Shelf

_MOST_UNSAVED_RUNS = 4


def fold_series(name: str, history: History, stored_runs: list[StoredRun]) -> Series:
    first, *others = parts_of_series([stored.size for stored in stored_runs])
    if not others:
        return _fold_whole(name, history, stored_runs)
    series = Series(name, standing=Shelf(), tracks=Shelf())
    for part in (first, *others):
        fold = _Fold()
        for position, run in enumerate(history.load(stored_runs, WHOLE if part is first else part)):
            if part is first:
                _add_view(series, run).moves = Shelf()
                run = first.of(run)
            fold.add(run, position, series.runs[position])
        fold.finish(series)
    return series


def _fold_whole(name: str, history: History, stored_runs: list[StoredRun]) -> Series:
    """Goes on from the state that the index has, and leaves the next one there."""
    saved, total = checkpoints_of(history, "site", stored_runs), len(stored_runs)
    done, found = saved.latest(total) if saved else (0, None)
    series: Series
    series, fold = found or (Series(name), _Fold())
    for count in range(done + 1, total + 1):
        for run in history.load([stored_runs[count - 1]]):
            fold.add(run, len(series.runs), _add_view(series, run))
        # So that the first `diff` or check after a long fold need not repeat it.
        if count >= total - 1 and total - done > _MOST_UNSAVED_RUNS + 1:
            save_standing(history, stored_runs[:count], fold.build.standing)
    if saved and are_sound(history, stored_runs):
        if _is_worth_saving(stored_runs, done):
            saved.save(total, (series, fold))
            saved.keep_only([total])
        series.chain = chain_of([stored.digest for stored in stored_runs])
    fold.finish(series)
    return series


def _is_worth_saving(stored_runs: list[StoredRun], saved: int) -> bool:
    """A few small runs are folded again in less time than the state takes to write."""
    unsaved = [stored.size for stored in stored_runs[saved:]]
    largest = max(stored.size for stored in stored_runs)
    return len(unsaved) > _MOST_UNSAVED_RUNS or _MOST_UNSAVED_RUNS * sum(unsaved) > largest


def _add_view(series: Series, run: Run) -> RunView:
    series.runs.append(_view_of(run, series))
    for source in run.sources:
        if run.selection.rotate or (source.prefix, source.origin) in series.rotated:
            series.rotated[source.prefix, source.origin] = source.listing
    return series.runs[-1]


@dataclass
class _Fold:
    """What is carried from one run to the next."""

    build: BuildNews = field(default_factory=BuildNews)
    tracks: defaultdict[CaseId, Track] = field(default_factory=lambda: defaultdict(Track))
    arguments: dict[CaseId, tuple[str, ...]] = field(default_factory=dict)
    tally: Tally = field(default_factory=Counter)
    levels: Levels = field(default_factory=Levels)

    def add(self, run: Run, position: int, view: RunView) -> None:
        before, tracks = self.build.standing, self.tracks
        self.build.add(run)
        after = self.build.standing
        _record_diff(view, diff(before, after, run), before)
        view.shift += self.levels.add(run, before, after)
        view.left_out += len(after) - sum(result.case in after for result in run.results)
        if view.is_rerun:
            outlines = {case: outline(result) for case, result in self.build.unjudged.items()}
            view.unjudged = (view.unjudged or {}) | outlines
        left = before.keys() - after.keys()
        for case in left:
            tracks[case].remove(position)
        # Only these few can have moved in the standing.
        changed = [
            result.case
            for result in run.results
            if tracks[result.case].add(position, result)
            or ((entry := after.get(result.case)) and entry.set_aside)
        ]
        for case in left.union(changed):
            _record_move(view, self.tally, case, before.get(case), after.get(case))
        view.tally += self.tally
        self.arguments.update(source_arguments(run))

    def finish(self, series: Series) -> None:
        if self.build.latest:
            series.baseline = self.build.baseline
            series.news = joined(series.news, self.build.diff())
        for case, track in self.tracks.items():
            track.source_arguments = self.arguments.get(case, ())
        series.standing.update(self.build.standing)
        series.tracks.update(self.tracks)


def _view_of(run: Run, series: Series) -> RunView:
    return RunView(
        header=run.header,
        previous=series.latest.header if series.runs else None,
        # No page shows them, and a list file may name every case.
        selection=structs.replace(run.selection, named_exactly=()),
        counts=Counter(result.status for result in run.results),
        funnel=funnel(run),
        times=stage_times(run),
        own=Counts.of(run.results),
    )


def _record_move(
    view: RunView, tally: Tally, case: CaseId, old: Entry | None, new: Entry | None
) -> None:
    if old is None and new is None:
        return
    move = _move_to(new) if new else None
    if old and new and gist(old.result) == gist(new.result) and _move_to(old) == move:
        return
    view.moves[case] = move
    for entry, amount in ((old, -1), (new, 1)):
        if entry:
            tally[case.partition("/")[0], entry.result.status, entry.result.stage] += amount


def _move_to(entry: Entry) -> Move:
    if entry.verdict is None:
        return Move(outline(entry.result))
    verdict = entry.verdict
    others = tuple(
        (
            outline(state.result),
            state.result.digest,
            state.result.model_digest,
            entry.regressed_after(state),
            run.id if (run := state.verdict_run) and run != entry.verdict_run else None,
        )
        for state in entry.set_aside
    )
    return Move(
        outline(entry.result), outline(verdict), verdict.digest, verdict.model_digest, others
    )


def _record_diff(view: RunView, whole: Diff, before: Standing) -> None:
    """Keeps only the new ones of the open and broken cases, whose lists would fill memory."""
    still_open = {c.case: whole.open[c.case] for c in whole.changes if c.case in whole.open}
    broken = [
        result
        for result in whole.broken
        if not ((old := before.get(result.case)) and old.result.breaks_expectation)
    ]
    view.diff = joined(view.diff, replace(whole, open=still_open, broken=broken))
    view.open_earlier += len(whole.open.keys() - {c.case for c in whole.of_kind(Kind.REGRESSED)})
    view.broken += len(whole.broken)
