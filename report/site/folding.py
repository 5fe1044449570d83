"""Folds a series' runs, one at a time and a part of the suite at a time, into a `Series`."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from msgspec import structs

from report.changes import gist, outline
from report.diff import Diff, diff, joined
from report.history.parts import parts_for
from report.history.standing import Entry, Standing, advance
from report.history.store import History, StoredRun
from report.repeating import source_arguments
from report.site.run_figures import funnel, stage_times
from report.site.series import Move, RunView, Series
from report.site.tracks import Track
from zoo_checker.results import CaseId, Run, Shelf


def fold_series(name: str, history: History, stored_runs: list[StoredRun]) -> Series:
    first, *others = parts_for(stored.size for stored in stored_runs)
    series = Series(name, standing=Shelf(), tracks=Shelf()) if others else Series(name)

    def viewed_whole(run: Run) -> Run:
        series.runs.append(_view_of(run, series))
        return first.of(run)

    _fold_part(series, map(viewed_whole, history.load(stored_runs)))
    for part in others:
        _fold_part(series, history.load(stored_runs, part))
    return series


def _fold_part(series: Series, runs: Iterable[Run]) -> None:
    standing: Standing = {}
    baseline: Standing = {}
    tracks: dict[CaseId, Track] = defaultdict(Track)
    arguments: dict[CaseId, tuple[str, ...]] = {}
    has_earlier_build = False
    run = None
    for position, run in enumerate(runs):
        view = series.runs[position]
        if view.previous:
            new_build = view.previous.toolchain.identity != run.toolchain.identity
            if new_build or not has_earlier_build:
                series.baseline, baseline = view.previous, standing
            has_earlier_build |= new_build
        after = advance(standing, run)
        _add_to_view(view, run, standing, after)
        for case in standing.keys() - after.keys():
            tracks[case].remove(position)
            view.moves[case] = None
        for result in run.results:
            tracks[result.case].add(position, result)
        arguments.update(source_arguments(run))
        standing = after
    if run:
        series.news = joined(series.news, diff(baseline, standing, run))
    for case, track in tracks.items():
        track.source_arguments = arguments.get(case, ())
    series.standing.update(standing)
    series.tracks.update(tracks)


def _view_of(run: Run, series: Series) -> RunView:
    return RunView(
        header=run.header,
        previous=series.latest.header if series.runs else None,
        # No page shows them, and a list file may name every case.
        selection=structs.replace(run.selection, named_exactly=()),
        counts=Counter(result.status for result in run.results),
        funnel=funnel(run),
        times=stage_times(run),
    )


def _add_to_view(view: RunView, run: Run, before: Standing, after: Standing) -> None:
    view.diff = joined(view.diff, _without_long_lists(diff(before, after, run)))
    view.tally.update(
        (case.partition("/")[0], entry.result.status, entry.result.stage)
        for case, entry in after.items()
    )
    for case, new in after.items():
        old = before.get(case)
        if not (old and gist(old.result) == gist(new.result)):
            view.moves[case] = _move_to(new)


def _move_to(entry: Entry) -> Move:
    if entry.verdict is None:
        return Move(outline(entry.result))
    return Move(outline(entry.result), outline(entry.verdict), entry.verdict.digest)


def _without_long_lists(changes: Diff) -> Diff:
    """Kept for every run, the whole lists of open and broken ones would fill memory."""
    fresh = {c.case: changes.open[c.case] for c in changes.changes if c.case in changes.open}
    return replace(changes, open=fresh, broken=[])
