"""Folds a series' runs, one at a time, into a `Series`."""

import logging
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import TypeVar

from msgspec import structs

from report.analysis.builds import BuildNews
from report.analysis.changes import Kind, have_one_gist, outline
from report.analysis.counts import Counts, endings
from report.analysis.diff import Diff, diff
from report.analysis.levels import Levels, Shift
from report.analysis.ordering import last_insertion
from report.analysis.standing import Entry, Origin, Standing, departed_from
from report.history.checkpoints import Checkpoints
from report.history.index import without_collecting
from report.history.standings import are_sound, checkpoints_of, save_standing
from report.history.store import History, StoredRun
from report.repeating import source_arguments
from report.views.briefs import Brief
from report.views.details import Details, Lost, Tracks
from report.views.run_figures import funnel, stage_times
from report.views.series import Move, RunView, Series, Tally
from report.wording import counted
from zoo_checker.results import CaseId, Lazy, Run, RunHeader, Status

logger = logging.getLogger(__name__)

_KIND = "site"
# More run files than this take seconds to fold.
_QUIETLY_READ_BYTES = 50 << 20

Key = TypeVar("Key")
Value = TypeVar("Value")


def fold_series(name: str, history: History, stored_runs: list[StoredRun]) -> Series:
    """Goes on from the state that the index has, and leaves the next one there."""
    saved = checkpoints_of(history, _KIND, stored_runs)
    from_nothing = cache(partial(_folded, history, stored_runs, saved, 0, None, in_memory=True))
    try:
        done, found = saved.latest() if saved else (0, None)
        fold, details, headers = _folded(history, stored_runs, saved, done, found)
    except Lost:
        fold, details, headers = from_nothing()

    def surely(read: Callable[[Details, Key], Value], key: Key) -> Value:
        nonlocal details
        with suppress(Lost):
            return read(details, key)
        details = from_nothing()[1]
        return read(details, key)

    series = Series(
        name,
        runs=Lazy(partial(surely, Details.run), range(len(headers))),
        standing=dict(fold.build.standing),
        tracks=Tracks(fold.briefs, partial(surely, Details.track)),
        rotated=fold.rotated,
        baseline=fold.build.baseline,
        news=fold.build.diff() if headers else Diff(),
        chain=saved.chain if saved and details.may_write else [],
        unreadable=sum(path.parent == history.folder / name for path in history.problems),
    )
    series.headers, series.shifts, series.briefs = headers, fold.shifts, fold.briefs
    return series


@dataclass
class _Fold:
    """What is carried from one run to the next."""

    build: BuildNews = field(default_factory=BuildNews)
    briefs: dict[CaseId, Brief] = field(default_factory=dict)
    arguments: dict[CaseId, tuple[str, ...]] = field(default_factory=dict)
    rotated: dict[Origin, tuple[CaseId, ...]] = field(default_factory=dict)
    tally: Tally = field(default_factory=Counter)
    levels: Levels = field(default_factory=Levels)
    # One for each run.
    shifts: list[Shift] = field(default_factory=list)

    def add(self, run: Run, details: Details) -> None:
        position, before = len(self.shifts), self.build.standing
        view = _view_of(run, self.build.latest)
        repeated = self.build.add(run)
        after = self.build.standing
        _record_diff(view, diff(before, after, run, repeated=repeated), before)
        view.shift = self.levels.add(run, before, after)
        if view.is_rerun:
            view.unjudged = {case: outline(result) for case, result in self.build.unjudged.items()}
        # Only these few can have moved in the standing.
        moved = _gone_or_back(run, position, before, after, details)
        view.left_out = len(after) - len(repeated)
        for result in run.results:
            track = details.track_to_change(case := result.case)
            if case in repeated:
                track.add(position, result, like=before[case].result)
                continue
            entry = after.get(case)
            view.left_out -= entry is not None
            if track.add(position, result) or (entry and entry.set_aside):
                moved.add(case)
        for case in sorted(moved):
            _record_move(view, self.tally, case, before.get(case), after.get(case))
        view.tally += self.tally
        details.add_run(position, view)
        self.shifts.append(view.shift)
        self.arguments.update(source_arguments(run))
        for source in run.sources:
            if run.selection.rotate or (source.prefix, source.origin) in self.rotated:
                self.rotated[source.prefix, source.origin] = source.listing

    def finish(self, details: Details) -> None:
        details.finish()
        for case, brief in self.briefs.items():
            brief.source_arguments = self.arguments.get(case, ())


def _folded(
    history: History,
    stored_runs: list[StoredRun],
    saved: Checkpoints | None,
    done: int,
    found: _Fold | None,
    *,
    in_memory: bool = False,
) -> tuple[_Fold, Details, list[RunHeader]]:
    """Adds the runs after the first `done`, whose state is `found`."""
    fold, total = found or _Fold(), len(stored_runs)
    details = Details(saved, fold.briefs, in_memory=in_memory)
    if not found:
        details.forget_all()
    headers = [stored.header for stored in stored_runs[:done]]
    if sum(stored.size for stored in stored_runs[done:]) > _QUIETLY_READ_BYTES:
        name = stored_runs[0].header.config.name
        logger.info("Reading %s of %s, to update the index", counted(total - done, "run"), name)
    inserted = last_insertion([stored.header for stored in stored_runs])
    with without_collecting():
        for count, stored in enumerate(stored_runs[done:], start=done + 1):
            for run in history.load([stored]):
                fold.add(run, details)
                headers.append(stored.header)
            details.may_write &= are_sound(history, [stored])
            # So that the first `diff` or check after a long fold need not repeat it.
            if count >= total - 1 and total - done > 2:
                save_standing(history, stored_runs[:count], fold.build.standing)
            is_kept = count == inserted and details.may_write
            if is_kept and (so_far := checkpoints_of(history, _KIND, stored_runs[:count])):
                fold.finish(details)
                so_far.save(fold, details.copies())
        fold.finish(details)
    if saved and details.may_write and done < total:
        saved.save(fold, details.changed())
        saved.keep_only([inserted, total])
        details.forget_runs_from(total)
    return fold, details, headers


def _gone_or_back(
    run: Run, position: int, before: Standing, after: Standing, details: Details
) -> set[CaseId]:
    """Returns the cases that left their source or returned to it, and marks their tracks."""
    gone, back = before.keys() - after.keys(), departed_from(before).keys() & after.keys()
    for case in gone:
        details.track_to_change(case).remove(position)
    for case in back and back.difference(result.case for result in run.results):
        details.track_to_change(case).come_back()
    return gone | back


def _view_of(run: Run, previous: RunHeader | None) -> RunView:
    ended, statuses = endings(run.results), Counter[Status]()
    for result, count in ended:
        statuses[result.status] += count
    return RunView(
        header=run.header,
        previous=previous,
        # No page shows them, and a list file may name every case.
        selection=structs.replace(run.selection, named_exactly=()),
        counts=statuses,
        funnel=funnel(run, ended),
        times=stage_times(run),
        own=Counts.of_endings(ended),
    )


def _record_move(
    view: RunView, tally: Tally, case: CaseId, old: Entry | None, new: Entry | None
) -> None:
    if old is None and new is None:
        return
    move = _move_to(new) if new else None
    if old and new and have_one_gist(old.result, new.result) and _move_to(old) == move:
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
            _earlier_run_of(state, entry),
        )
        for state in entry.set_aside
    )
    return Move(
        outline(entry.result), outline(verdict), verdict.digest, verdict.model_digest, others
    )


def _earlier_run_of(state: Entry, entry: Entry) -> str | None:
    run = state.verdict_run
    return run.id if run and run != entry.verdict_run and not entry.has_outdated(state) else None


def _record_diff(view: RunView, whole: Diff, before: Standing) -> None:
    """Keeps only the new ones of the open and broken cases, whose lists would fill memory."""
    still_open = {c.case: whole.open[c.case] for c in whole.changes if c.case in whole.open}
    broken = [
        result
        for result in whole.broken
        if not ((old := before.get(result.case)) and old.result.breaks_expectation)
    ]
    view.diff = replace(whole, open=still_open, broken=broken)
    view.open_earlier = len(whole.open.keys() - {c.case for c in whole.of_kind(Kind.REGRESSED)})
    view.broken = len(whole.broken)
