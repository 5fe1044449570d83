"""Folds a series' runs, one at a time and a part of the suite at a time, into a `Series`."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from msgspec import structs

from report.analysis.changes import gist, outline
from report.analysis.diff import Diff, diff, joined
from report.analysis.standing import Entry, Standing, advance
from report.history.parts import parts_for
from report.history.store import History, StoredRun
from report.repeating import source_arguments
from report.site.run_figures import funnel, stage_times
from report.site.series import Move, RunView, Series, Tally
from report.site.tracks import Track
from zoo_checker.results import CaseId, Run, Shelf


def fold_series(name: str, history: History, stored_runs: list[StoredRun]) -> Series:
    first, *others = parts_for(stored.size for stored in stored_runs)
    series = Series(name, standing=Shelf(), tracks=Shelf()) if others else Series(name)

    def viewed_whole(run: Run) -> Run:
        view = _view_of(run, series)
        for source in run.sources:
            if run.selection.rotate or (source.prefix, source.origin) in series.rotated:
                series.rotated[source.prefix, source.origin] = source.listing
        series.runs.append(replace(view, moves=Shelf()) if others else view)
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
    tally: Tally = Counter()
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
        view.diff = joined(view.diff, _without_long_lists(diff(standing, after, run)))
        left = standing.keys() - after.keys()
        for case in left:
            tracks[case].remove(position)
        # Only these few can have moved in the standing.
        changed = [r.case for r in run.results if tracks[r.case].add(position, r)]
        for case in left.union(changed):
            _record_move(view, tally, case, standing.get(case), after.get(case))
        view.tally += tally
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


def _record_move(
    view: RunView, tally: Tally, case: CaseId, old: Entry | None, new: Entry | None
) -> None:
    if (old and gist(old.result)) == (new and gist(new.result)):
        return
    view.moves[case] = _move_to(new) if new else None
    for entry, amount in ((old, -1), (new, 1)):
        if entry:
            tally[case.partition("/")[0], entry.result.status, entry.result.stage] += amount


def _move_to(entry: Entry) -> Move:
    if entry.verdict is None:
        return Move(outline(entry.result))
    verdict = entry.verdict
    others = tuple((outline(other.result), other.result.digest) for other in entry.alternatives)
    return Move(
        outline(entry.result), outline(verdict), verdict.digest, verdict.model_digest, others
    )


def _without_long_lists(changes: Diff) -> Diff:
    """Kept for every run, the whole lists of open and broken ones would fill memory."""
    fresh = {c.case: changes.open[c.case] for c in changes.changes if c.case in changes.open}
    return replace(changes, open=fresh, broken=[])
