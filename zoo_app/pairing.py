"""Chooses which cases of a run to time in pairs, and with which earlier build each.

A suspected step is held against the build that the case last passed with. Every other case takes
its turn against an older build, where changes too small for one night have added up.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain, zip_longest
from math import log
from statistics import median

from report.analysis.entries import Entry, after_verdict
from report.analysis.figures import FIGURES, Sampler
from report.analysis.setups import setup_change
from report.analysis.steps import steps_between
from report.history.store import History, StoredRun
from report.repeating import build_argument
from zoo_checker.results import CaseId, Result, RunHeader, Status

_CREEP = timedelta(days=30)
# Each costs an installation.
_MOST_OLDER_BUILDS = 3
# A time that moved by this much is worth a pair, though history would not call it a step.
_SUSPECT_RATIO = 1.1
_TIMED = [figure for figure in FIGURES if figure.is_noisy]


@dataclass(frozen=True)
class DuePair:
    case: CaseId
    run: RunHeader
    is_suspect: bool


@dataclass
class _Past:
    """Of one case, in the runs whose builds can be had again."""

    # The runs in which it passed, from its last change on.
    passes: list[RunHeader]
    last: Result
    # The position of the last run that timed it in pairs.
    paired_in: int = -1


def plan_pairs(
    run: RunHeader,
    results: Iterable[Result],
    entry_of: Callable[[CaseId], Entry | None],
    history: History,
    earlier: Sequence[StoredRun],
) -> list[DuePair]:
    """Returns more than a night has time for, the most useful first."""
    passed = {r.case: r for r in results if r.status is Status.PASSED and r.is_verdict}
    passed = {case: result for case, result in passed.items() if not result.paired}
    pasts = _pasts(run, passed, history, earlier)
    steps = _stepped(run, [passed[case] for case in pasts], entry_of)
    moves = _moves(passed, pasts)
    moved = {case for case in pasts if abs(moves[case]) >= log(_SUSPECT_RATIO)} - steps.keys()

    def suspects(cases: Iterable[CaseId]) -> list[DuePair]:
        ranked = sorted(cases, key=lambda case: (not steps.get(case), -moves[case], case))
        return [DuePair(case, pasts[case].passes[-1], is_suspect=True) for case in ranked]

    others = {case: past for case, past in pasts.items() if case not in moved and case not in steps}
    # By turns, since on a noisy machine so many times move that no creep would ever be looked for.
    turns = zip_longest(suspects(moved), _for_creep(others, passed))
    return [*suspects(steps), *filter(None, chain.from_iterable(turns))]


def _for_creep(pasts: dict[CaseId, _Past], passed: dict[CaseId, Result]) -> Iterator[DuePair]:
    def waiting(case: CaseId) -> tuple[int, float, CaseId]:
        return pasts[case].paired_in, -(passed[case].compile_cpu_seconds or 0), case

    builds = Counter(past.passes[0].toolchain.identity for past in pasts.values())
    chosen = dict(builds.most_common(_MOST_OLDER_BUILDS))
    for case in sorted(pasts, key=waiting):
        runs = (one for one in pasts[case].passes if one.toolchain.identity in chosen)
        if oldest := next(runs, None):
            yield DuePair(case, oldest, is_suspect=False)


def _pasts(
    run: RunHeader, passed: dict[CaseId, Result], history: History, earlier: Sequence[StoredRun]
) -> dict[CaseId, _Past]:
    pasts: dict[CaseId, _Past] = {}
    for position, other in enumerate(history.load(list(_usable(run, earlier)))):
        header = other.header
        for result in other.results:
            now = passed.get(result.case)
            if not (now and result.status is Status.PASSED and result.digest == now.digest):
                continue
            past = pasts.setdefault(result.case, _Past([], result))
            if result.paired:
                past.paired_in = position
                # That change has been reported, and is not to be found again as a creep.
                if any(found.has_moved for found in result.paired.figures.values()):
                    past.passes.clear()
            past.passes.append(header)
            past.last = result
    return pasts


def _usable(run: RunHeader, earlier: Sequence[StoredRun]) -> Iterator[StoredRun]:
    """With other flags, a pair of builds would not repeat what history compares."""
    others = [s for s in earlier if s.header.toolchain.identity != run.toolchain.identity]
    for stored in others:
        header = stored.header
        is_recent = others[-1].header.order[0] - header.order[0] <= _CREEP
        if is_recent and build_argument(header) and not setup_change(header, run):
            yield stored


def _stepped(
    run: RunHeader, results: Iterable[Result], entry_of: Callable[[CaseId], Entry | None]
) -> dict[CaseId, bool]:
    """Returns the cases in whose times history sees a step, and whether any is for the worse."""
    sampler, worse = Sampler(run), defaultdict[CaseId, bool](bool)
    for result in results:
        if old := entry_of(result.case):
            new = after_verdict(old, result, None, run, sampler.extended(old.recent, result))
            for step in steps_between({result.case: old}, {result.case: new}):
                if step.figure.is_noisy:
                    worse[step.case] |= step.worse
    return dict(worse)


def _moves(passed: dict[CaseId, Result], pasts: dict[CaseId, _Past]) -> dict[CaseId, float]:
    """The logarithm of each case's largest ratio, apart from what moved all: a host does that."""
    moves = dict.fromkeys(pasts, 0.0)
    for figure in _TIMED:
        values = (
            (case, getattr(past.last, figure.key), getattr(passed[case], figure.key))
            for case, past in pasts.items()
        )
        logs = {case: log(new / old) for case, old, new in values if old and new}
        common = median(logs.values()) if len(logs) > 2 else 0
        for case, value in logs.items():
            moves[case] = max(moves[case], value - common, key=abs)
    return moves
