"""What a request leaves to history: its turn in a rotation, and `--iree recorded`."""

import logging
from dataclasses import replace
from datetime import datetime

from report.history.store import History
from zoo_checker.errors import SetupError
from zoo_checker.execution.request import Request, Setup, set_up
from zoo_checker.results import UNFINISHED, CaseId, Status
from zoo_checker.sources.rotation import Rotation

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
    last_checked: dict[CaseId, datetime] = {}
    for run in history.load(sorted(runs, key=lambda stored: stored.header.started)):
        for result in run.results:
            # An error counts, or the cases that can never be checked would fill every share.
            if result.status is not Status.SKIPPED and result.reason not in UNFINISHED:
                last_checked[result.case] = run.started
    regressed = frozenset(
        case for case, entry in history.standing(runs).items() if entry.regression
    )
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
