"""Thins old runs, but never so that a run that stays would have another standing."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path

from report.analysis.changes import gist
from report.analysis.standing import Standing, advance, departed_from
from report.errors import ReportError
from report.history.gaps import first_run_remark, gap_remarks
from report.history.sorting import build_remarks, is_part_of
from report.history.store import History, StoredRun, start_of_build
from zoo_checker.locking import EXCLUSIVE
from zoo_checker.results import CaseId

_A_MONDAY = datetime(2024, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Policy:
    newest: int
    # Of the older runs, one stays for each such period. None keeps none.
    period: timedelta | None
    series: str | None = None


@dataclass(frozen=True)
class Pruned:
    runs: list[Path]
    logs: list[Path]
    staying: int
    # Those of them that the policy alone would have removed.
    needed: int
    size: int


def prune(history: History, policy: Policy, *, dry_run: bool) -> Pruned:
    with history.held(EXCLUSIVE):
        all_series = history.series()
        thinned = history.chosen_series(policy.series or None)
        staying: list[StoredRun] = []
        needed, remarks = 0, first_run_remark(history)
        for name, runs in all_series.items():
            wanted = _wanted(runs, policy) if name in thinned else range(len(runs))
            kept = _with_what_they_need(history, runs, set(wanted))
            staying += [runs[position] for position in sorted(kept)]
            needed += len(kept) - len(wanted)
            remarks += [*gap_remarks(runs, kept), *build_remarks([s.header for s in runs], kept)]
        in_use = history.texts_of(staying)
        if history.problems:
            problem = next(iter(history.problems.values()))
            raise ReportError(f"nothing was pruned, as any run or log might be needed: {problem}")

        paths = {stored.path for stored in staying}
        files = [stored.path for stored in history.files() if stored.path not in paths]
        logs = [path for path in history.text_files() if path.stem not in in_use]
        size = sum(path.stat().st_size for path in (*files, *logs))
        if (files or logs) and not dry_run:
            history.note_pruned([*files, *logs], remarks)
            history.remove_pruned()
    return Pruned(files, logs, len(staying), needed, size)


def remove_run(history: History, run_id: str, *, dry_run: bool) -> list[Path]:
    """Removes one run for good, with its earlier records. Its logs wait for the next prune."""
    with history.held(EXCLUSIVE):
        files = history.files()
        found = next((stored.header for stored in files if stored.header.id == run_id), None)
        if found is None:
            raise ReportError(f"no run in {history.folder} has the id {run_id!r}")
        ids = (run_id, *found.supersedes)
        paths = [s.path for s in files if s.header.id in ids or is_part_of(s.header, found)]
        if not dry_run:
            runs = history.series().get(found.config.name, [])
            kept = (position for position, stored in enumerate(runs) if stored.path not in paths)
            history.note_pruned(paths, [*first_run_remark(history), *gap_remarks(runs, kept)])
            history.remove_pruned()
    return paths


def _wanted(runs: Sequence[StoredRun], policy: Policy) -> set[int]:
    older = max(0, len(runs) - policy.newest)
    last_of_period = {
        (stored.header.order[0] - _A_MONDAY) // policy.period: position
        for position, stored in enumerate(runs[:older])
        if policy.period
    }
    return {*last_of_period.values(), *range(older, len(runs))}


def _with_what_they_need(history: History, runs: list[StoredRun], wanted: set[int]) -> set[int]:
    """A partial run stands on the runs before it, and an open regression on its first bad one."""
    if len(wanted) == len(runs):
        return wanted
    present = history.standing(runs)
    # Of the cases that have left for good, only a regression is worth keeping runs for.
    latest = {case: e for case, e in departed_from(present).items() if e.regressed} | dict(present)
    pinned = _ends_of_open_regressions(latest) | _with_verdicts_set_aside(latest)
    kept = wanted | {n for n, stored in enumerate(runs) if stored.header.id in pinned}
    kept |= _ends_of_the_newest_alarms(runs, present)
    # For these a gap in history could make up a regression.
    calm = {
        case
        for case, entry in latest.items()
        if entry.verdict and entry.verdict.is_failure and not entry.regression
    }

    truths: list[tuple[int, set[CaseId], Standing]] = []
    standing: Standing = {}
    returned: set[CaseId] = set()
    for stored in runs:
        departed, standing = departed_from(standing), advance(standing, stored.read())
        returned |= departed.keys() & standing.keys()
        truths.append((_digest(standing, calm), _regressed(standing), departed_from(standing)))
    remembered = returned | latest.keys()

    def is_true(thinned: Standing, position: int) -> bool:
        digest, regressed, departed = truths[position]
        # Whether a case returns without a verdict depends on its regression.
        if (regressed ^ _regressed(thinned)) & returned:
            return False
        # A regression whose fix is pruned would be open again on the day that its case returns.
        cases = remembered | _regressed(thinned).difference(thinned)
        one, other = (
            _digest({case: gone[case] for case in cases & gone.keys()}, calm)
            for gone in (departed, departed_from(thinned))
        )
        return _digest(thinned, calm) == digest and one == other

    standing, previous = {}, -1
    for position in sorted(kept):
        # Back to a run that is right without those before it. From there on all stay.
        for start in range(position, previous, -1):
            thinned = advance(standing, runs[start].read())
            if is_true(thinned, start):
                break
        for stored in runs[start + 1 : position + 1]:
            thinned = advance(thinned, stored.read())
        kept.update(range(start, position))
        standing, previous = thinned, position
    return kept


def _regressed(standing: Standing) -> set[CaseId]:
    """Also those that have left their source."""
    entries = chain(standing.items(), departed_from(standing).items())
    return {case for case, entry in entries if entry.regressed}


def _ends_of_open_regressions(standing: Standing) -> set[str]:
    states = (state for entry in standing.values() for state in (entry, *entry.set_aside))
    return {
        run.id
        for found in filter(None, (state.regression for state in states))
        for run in (found.last_good, found.first_bad, *(found.changed_between or ()))
    }


def _ends_of_the_newest_alarms(runs: Sequence[StoredRun], standing: Standing) -> set[int]:
    """A failure that got worse is news only against the build before the newest."""
    start = start_of_build(runs, runs[-1].header)
    alarms = {run.id for entry in standing.values() if (run := entry.alarm_run)}
    found = {n for n in range(start, len(runs)) if runs[n].header.id in alarms}
    return found | {start - 1} if found and start else found


def _with_verdicts_set_aside(standing: Standing) -> set[str]:
    entries = (other for entry in standing.values() for other in entry.set_aside)
    return {entry.verdict_run.id for entry in entries if entry.verdict_run}


def _digest(standing: Standing, calm: set[CaseId]) -> int:
    return hash(
        frozenset(
            (
                case,
                entry.origin,
                gist(entry.result),
                entry.verdict and gist(entry.verdict),
                frozenset((gist(s.result), s.regression is None) for s in entry.set_aside),
                case in calm and entry.regression is not None,
            )
            for case, entry in standing.items()
        )
    )
