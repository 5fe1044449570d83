"""Finds runs by what a user calls them, and compares them through their standings."""

import dataclasses
from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from report.analysis.builds import BuildNews
from report.analysis.changes import Kind
from report.analysis.diff import Diff, diff, unjudged_in
from report.analysis.doubts import Doubts, doubts_between
from report.analysis.ordering import misplaced_run
from report.analysis.standing import Entry, Standing, advance, last_entry
from report.errors import ReportError
from report.history.formats import read_run
from report.history.sorting import starts_beside_builds
from report.history.store import History, StoredRun, start_of_build
from zoo_checker.results import CaseId, Result, Run, RunHeader, Status


@dataclass(frozen=True)
class Comparison:
    # None when there is nothing to compare with.
    baseline: RunHeader | None
    run: Run
    diff: Diff
    # As of the run.
    standing: Standing
    # What is wrong with the order of the series' runs, if anything.
    warning: str | None = None
    # Only where a user has asked for two runs to be compared, since it takes time.
    doubts: Doubts = field(default_factory=Doubts)
    # Regressions of other builds that show only with this run, as builds came out of order.
    revealed: Mapping[CaseId, Entry] = field(default_factory=dict)

    @property
    def unconfirmed(self) -> int:
        """Counts the new regressions that rest on one attempt."""
        regressed = (self.diff.open.get(c.case) for c in self.diff.of_kind(Kind.REGRESSED))
        states = filter(None, (*regressed, *self.revealed.values()))
        return sum(state.is_unconfirmed for state in states)


def against_predecessors(history: History, run: Run) -> Comparison:
    return _against(history, _earlier(history, run), run)


def on_joining(history: History, run: Run) -> Comparison:
    """Against its predecessors, and with what the run reveals of other builds."""
    earlier = _earlier(history, run)
    found, before = _against(history, earlier, run), history.standing(earlier)
    confirmed = {
        case: state
        for case, state in found.diff.open.items()
        if (old := before.get(case))
        and old.is_unconfirmed
        and not state.is_unconfirmed
        and case not in found.diff.alarms
    }
    return dataclasses.replace(found, revealed=confirmed | _regressed_later(history, run))


def _regressed_later(history: History, run: Run) -> dict[CaseId, Entry]:
    """Finds the failures with later builds of which this run makes open regressions."""
    others = _others(history, run)
    if not others or others[-1].header.order < run.order:
        return {}
    before = history.series_without(run)
    newest = history.standing(before)
    passed = (newest.get(r.case) for r in run.results if r.status is Status.PASSED)
    failing = (entry for entry in passed if entry and entry.result.is_failure)
    # As its build's first run it may have moved that build's others, which can affect any case.
    entries = failing if before == others else newest.values()
    cases = [entry.result.case for entry in entries if not entry.regressed]
    # Only then are the later runs read again.
    after = history.standing(history.series()[run.config.name]) if cases else {}
    return {c: state for c in cases if (e := after.get(c)) and (state := e.regressed)}


def against_newest(history: History, run: Run) -> Comparison:
    """For a run that does not join history."""
    return _against(history, _others(history, run), run)


def on_its_own(run: Run) -> Comparison:
    after = advance({}, run)
    return Comparison(None, run, diff({}, after, run), after)


def between(history: History, first: Run, second: Run) -> Comparison:
    before, after = _standing_as_of(history, first), _standing_as_of(history, second)
    is_one_build = first.toolchain.identity == second.toolchain.identity
    changes = diff(before, after, second, None if is_one_build else _unjudged(history, second))
    warning, doubts = _warning(history, second), doubts_between(before, after)
    return Comparison(first.header, second, changes, after, warning, doubts)


def _unjudged(history: History, run: Run) -> Mapping[CaseId, Result] | None:
    """For a rerun, returns its errors and flakes, and those that its build left before."""
    earlier = _earlier(history, run)
    start = start_of_build(earlier, run)
    if start == len(earlier):
        return None
    build = BuildNews(history.standing(earlier[:start]))
    for one in chain(history.load(earlier[start:]), [run]):
        build.add(one)
    return build.unjudged | unjudged_in(run)


def compare_runs(
    history: History, first: str | None, second: str | None, series_name: str | None
) -> Comparison:
    """Compares two runs, given as for `find_run`. Without `first`, with the runs before it."""
    if first is None:
        run = find_run(history, second, series_name)
        return _against(history, _earlier(history, run), run, with_doubts=True)
    run = find_run(history, first, series_name or _series_with(history, first, second))
    return between(history, run, find_run(history, second, series_name or run.config.name))


def verdicts_before(
    history: History, run: Run, *, joins_history: bool
) -> Callable[[CaseId], Result | None]:
    """Returns a lookup of each case's latest verdict before the run."""
    entry_of = entries_before(history, run, joins_history=joins_history)
    return lambda case: entry.verdict if (entry := entry_of(case)) else None


def entries_before(
    history: History, run: Run, *, joins_history: bool
) -> Callable[[CaseId], Entry | None]:
    """Returns a lookup of what the run's results will be compared with."""
    standing = history.standing(runs_before(history, run, joins_history=joins_history))
    return partial(last_entry, standing)


def runs_before(history: History, run: Run, *, joins_history: bool) -> list[StoredRun]:
    return (_earlier if joins_history else _others)(history, run)


def beside_its_build(history: History, run: Run) -> Run:
    """Returns the run as it is to join history."""
    run = replace(run, sorts_as=min(run.sorts_as or run.started, run.started))
    series = [s.header for s in history.files() if s.header.config.name == run.config.name]
    moved = starts_beside_builds([*series, run], history.pruning_remarks)
    return replace(run, sorts_as=moved.get(run.id, run.sorts_as))


def last_started(
    history: History, series: str, *, only_complete: bool = False, before: datetime | None = None
) -> Run:
    """The run that was made last, whatever the date of its compiler."""
    runs = [s for s in history.series().get(series, []) if s.header.complete or not only_complete]
    runs = [stored for stored in runs if not before or stored.header.started < before]
    if not runs:
        raise ReportError(f"{history.folder} holds no run of {series}")
    return max(runs, key=lambda stored: stored.header.started).read()


def find_run(history: History, wanted: str | None, series_name: str | None) -> Run:
    """By file, id or its start, configuration, IREE version or commit; with None, the latest.

    Without `series_name`, None refers to the configuration that ran last, and so does a version
    that it has.
    """
    if wanted and Path(wanted).is_file():
        return read_run(Path(wanted), Run)
    series = history.series()
    if not series:
        raise ReportError(f"{history.folder} holds no runs")
    everything = [stored for runs in series.values() for stored in runs]
    name = series_name or _series_with(history, wanted) or _ran_last(history)
    chosen = history.chosen_series(name)[name]
    if wanted is None:
        return chosen[-1].read()

    by_id = [stored for stored in everything if stored.header.id.startswith(wanted)]
    exact = [stored for stored in by_id if stored.header.id == wanted]
    by_build = [stored for stored in chosen if _is_built_as(stored.header, wanted)]
    if found := exact or series.get(wanted) or by_build or (by_id if len(by_id) == 1 else None):
        return found[-1].read()
    if by_id:
        raise ReportError(f"{wanted!r} starts the id of {len(by_id)} runs; give more of it")
    latest = ", ".join(stored.header.id for stored in chosen[-3:])
    raise ReportError(
        f"no run in {history.folder} is called {wanted!r}; in {name}, the latest are {latest}"
    )


def _ran_last(history: History) -> str:
    headers = (stored.header for runs in history.series().values() for stored in runs)
    return max(headers, key=lambda header: header.started).config.name


def _series_with(history: History, first: str | None, second: str | None = None) -> str | None:
    """Finds the series that has these builds. None if `first` is not the name of a build."""
    series = history.series()
    having = {
        wanted: [
            n for n, runs in series.items() if any(_is_built_as(s.header, wanted) for s in runs)
        ]
        for wanted in (first, second)
        if wanted and wanted not in series and not Path(wanted).is_file()
    }
    if not (first and having.get(first)):
        return None
    builds = {wanted: names for wanted, names in having.items() if names}
    fitting = [name for name in series if all(name in names for names in builds.values())]
    if len(fitting) == 1 or _ran_last(history) in fitting:
        return _ran_last(history) if fitting[1:] else fitting[0]
    places = "; ".join(f"{wanted} is in {', '.join(names)}" for wanted, names in builds.items())
    way_out = "choose one with --name" if fitting else "no --name has both, so give the runs' ids"
    raise ReportError(f"{places}: {way_out}")


def _is_built_as(run: RunHeader, wanted: str) -> bool:
    toolchain = run.toolchain
    is_commit = len(wanted) >= 7 and (toolchain.commit or "").startswith(wanted)
    return is_commit or wanted in (toolchain.version, toolchain.build)


def _others(history: History, run: Run) -> list[StoredRun]:
    runs, own = history.series().get(run.config.name, []), {run.id, *run.supersedes}
    return [stored for stored in runs if stored.header.id not in own]


def _earlier(history: History, run: Run) -> list[StoredRun]:
    others = _others(history, run)
    return others[: bisect_left(others, run.order, key=lambda stored: stored.header.order)]


def _standing_as_of(history: History, run: Run) -> Standing:
    return advance(history.standing(_earlier(history, run)), run)


def _against(
    history: History, earlier: list[StoredRun], run: Run, *, with_doubts: bool = False
) -> Comparison:
    before = history.standing(earlier)
    readable = (one.header for one in reversed(earlier) if one.path not in history.problems)
    baseline = next(readable, None)
    after = advance(before, run)
    doubts = doubts_between(before, after) if with_doubts else Doubts()
    changes = diff(before, after, run)
    return Comparison(baseline, run, changes, after, _warning(history, run), doubts)


def _warning(history: History, run: Run) -> str | None:
    runs = [stored.header for stored in history.series().get(run.config.name, [])]
    return misplaced_run(runs, datetime.now(UTC))
