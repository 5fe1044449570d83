"""What a request leaves to history: --rerun, its turn in a rotation, and `--iree recorded`."""

import logging
from dataclasses import replace

from report.analysis.standing import last_tries
from report.history.comparison import against_predecessors, last_started
from report.history.store import History
from zoo_app.observer import NOBODY, Observer
from zoo_checker.errors import SetupError
from zoo_checker.execution.request import Request, Setup, set_up
from zoo_checker.execution.resuming import start_of_unfinished_rerun
from zoo_checker.results import Run, Status
from zoo_checker.sources.rotation import Rotation
from zoo_checker.sources.zoo import Zoo

logger = logging.getLogger(__name__)

RECORDED = "recorded"


def with_its_turn(request: Request, setup: Setup, history: History) -> Request:
    """Tells the request's rotation, if it has one, what was checked when."""
    if request.rotation is None:
        return request
    # Without this build's incomplete runs, so that --resume or a shard's rerun gets the same share.
    runs = [
        stored
        for stored in history.series().get(setup.series.name, [])
        if stored.header.complete or stored.header.toolchain.identity != setup.toolchain.identity
    ]
    standing = history.standing(runs)
    # An error counts, or the cases that can never be checked would fill every share.
    last_checked = {case: run.started for case, run in last_tries(standing).items()}
    regressed = frozenset(c for c, entry in standing.items() if entry.regression or entry.regressed)
    return replace(request, rotation=Rotation(request.rotation.turns, last_checked, regressed))


def with_recorded_build(request: Request, history: History) -> Request:
    """Replaces `--iree recorded` by the newest build in the request's series."""
    if request.iree != RECORDED:
        return request
    installed = replace(request, iree=None)
    setup = set_up(installed)
    runs = history.series().get(setup.series.name)
    if not runs:
        logger.warning(
            "%s holds no run of %s; using the installed IREE", history.folder, setup.series.name
        )
        return installed
    newest = runs[-1].header
    if newest.toolchain.identity == setup.toolchain.identity:
        return installed
    if newest.toolchain.release is None:
        raise SetupError(
            f"--iree {RECORDED}: run {newest.id} used a local build, which cannot be installed; "
            "give --iree DIR"
        )
    return replace(request, iree=newest.toolchain.release)


def narrowed_to_last_run(
    request: Request,
    which: str,
    history: History,
    series: str,
    *,
    resuming: bool = False,
    observer: Observer = NOBODY,
) -> Request | None:
    """Selects the cases that failed, or regressed, in the last run. None if there are none."""
    # A rerun that was cut short must find the run that it began from, and not itself.
    began = start_of_unfinished_rerun(request.workdir, series) if resuming else None
    last = last_started(history, series, before=began)
    comparison = against_predecessors(history, last)
    failing = {
        case
        for case, entry in comparison.standing.items()
        if entry.result.is_failure or entry.regressed
    }
    # A failure that the last run could not check still stands.
    cases = {r.case for r in last.results if r.status is Status.FAILED or r.case in failing}
    if which == "regressed":
        cases &= {*comparison.diff.open, *comparison.diff.alarms}
        # The last run may be of an older build, with which they pass.
        newest = history.standing(history.series()[series])
        cases |= {r.case for r in last.results if (e := newest.get(r.case)) and e.regressed}
    if not cases:
        observer.note(f"Nothing {which} in run {last.id} of {series}.")
        return None
    request = replace(request, wishes=replace(request.wishes, again=frozenset(cases)))
    return request if request.sources else _with_sources_of(last, request, cases)


def _with_sources_of(last: Run, request: Request, cases: set[str]) -> Request:
    flags = [
        pair
        for source in last.sources
        if cases.intersection(source.listing)
        for pair in zip(source.arguments[::2], source.arguments[1::2], strict=True)
    ]

    def values(wanted: str) -> tuple[str, ...]:
        return tuple(value for flag, value in flags if flag == wanted)

    zoo = Zoo(
        request.zoo.location or next(iter(values("--zoo")), None),
        request.zoo.mirrors or values("--mirror"),
    )
    return replace(request, sources=values("-s"), zoo=zoo)
