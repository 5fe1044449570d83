"""The work of `check`: plan a run for each configuration, carry it out, and hand it on."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from report.exports.judged import Judged
from report.exports.terminal import Repeating
from report.history.comparison import verdicts_before
from report.history.store import History
from report.wording import build_name, counted, target_name
from zoo_checker.execution.plan import Plan, choose_cases, make_plan, own_share
from zoo_checker.execution.request import Request, Setup, set_up
from zoo_checker.execution.resuming import new_journal, resumed_journal
from zoo_checker.execution.run_folder import RESCUED_HISTORY, RunFolder, sweep
from zoo_checker.execution.session import Session
from zoo_checker.processes.warm import WarmPool
from zoo_checker.results import Lazy, Run
from zoo_checker.toolchain.locate import COMPILE, IMPORT, RUN
from zoo_cli.console import show
from zoo_cli.expectations import require_updatable, update_expectations
from zoo_cli.from_history import with_its_turn
from zoo_cli.interrupts import Interrupted, noting_signals
from zoo_cli.outputs import Outputs
from zoo_cli.progress import RunProgress
from zoo_cli.reporter import Reporter
from zoo_cli.rerun import narrowed_to_last_run

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Course:
    """What holds for the command as a whole, over all its configurations."""

    # What --resume would repeat. Empty where there is no resuming.
    command: Sequence[str] = ()
    reproducers: Path | None = None
    rerun: str | None = None
    resume: bool = False
    update_expectations: bool = False
    # By the monotonic clock.
    deadline: float | None = None
    pool: WarmPool = field(default_factory=WarmPool)


def print_paths(requests: Sequence[Request], course: Course, outputs: Outputs) -> int:
    for whole in requests:
        request: Request | None = whole
        if course.rerun or whole.rotation:
            request = _narrowed(whole, set_up(whole), course, History(outputs.history))
        cases = own_share(request, choose_cases(request)[1]) if request else ()
        width = max((len(case.id) for case in cases), default=0)
        show([f"{whole.settings.name}:"] if requests[1:] else [])
        show(
            f"{case.id:{width}}  {case.remote.path if case.remote else case.path}"
            + (f"  (skipped, {case.exclusion.message})" if case.exclusion else "")
            for case in sorted(cases, key=lambda case: case.id)
        )
    return 0


def check_and_report(requests: Sequence[Request], course: Course, reporter: Reporter) -> int:
    interruption, finished_with = _check_and_keep(requests, course, reporter)
    status = reporter.conclude(interruption)
    for folder in finished_with:
        folder.remove()
    return status


def _check_and_keep(
    requests: Sequence[Request], course: Course, reporter: Reporter
) -> tuple[Interrupted | None, list[RunFolder]]:
    """Returns the run folders that nothing will be resumed from."""
    # All are planned first, so that a fault in the last does not show only at dawn.
    plans = list(_plans(requests, course, reporter.history))
    with_journal = resumed_journal if course.resume else new_journal
    sessions = [Session(plan, *with_journal(plan, course.command), course.pool) for plan in plans]
    sweep(requests[0].workdir)

    interruption, complete, judged = None, True, []
    for session in sessions:
        interruption = _check(session, reporter, course.deadline)
        with noting_signals() as late_signals:
            run = _finished(session, reporter, course)
            rescue = session.journal.run_folder.path / RESCUED_HISTORY
            reporter.keep(run, session.journal.text, rescue)
        judged.append(reporter.judge(run, _repeating(session)))
        show(_artifacts(session))
        complete &= run.complete
        if interruption := interruption or next(iter(late_signals), None):
            break

    if course.reproducers and not interruption:
        interruption = _write_reproducers(plans, judged, course)
    is_resumable = course.command and not reporter.outputs.by_hand
    if is_resumable and not complete:
        show(["The same command with --resume finishes the run."])
    is_over = reporter.all_saved and (not is_resumable or (complete and not interruption))
    return interruption, [session.journal.run_folder for session in sessions if is_over]


def _write_reproducers(
    plans: Sequence[Plan], runs: Sequence[Judged], course: Course
) -> Interrupted | None:
    from zoo_cli.reproducers import write_reproducers

    assert course.reproducers
    try:
        for plan, judged in zip(plans, runs, strict=True):
            write_reproducers(plan, judged, course.reproducers, course.deadline)
    except Interrupted as interruption:
        return interruption
    return None


def _artifacts(session: Session) -> Iterator[str]:
    if session.plan.request.span:
        yield from (f"Files of {case}: {folder}" for case, folder in session.kept_folders.items())


def _plans(requests: Sequence[Request], course: Course, history: History) -> Iterator[Plan]:
    if requests[0].scheduler:
        from zoo_checker.execution.cluster.client import connect

        connect(requests[0].scheduler).close()
    for request in requests:
        if course.update_expectations:
            require_updatable(request.config)
        setup = set_up(request)
        if chosen := _narrowed(request, setup, course, history):
            yield make_plan(chosen, setup)


def _narrowed(request: Request, setup: Setup, course: Course, history: History) -> Request | None:
    """Applies what history has to say about the selection. None if that leaves nothing."""
    if course.rerun:
        series = setup.series.name
        return narrowed_to_last_run(request, course.rerun, history, series, resuming=course.resume)
    return with_its_turn(request, setup, history)


def _check(session: Session, reporter: Reporter, deadline: float | None) -> Interrupted | None:
    run, done = session.run, len(session.journal.results)
    logger.info(
        "Checking %s with %s for %s%s",
        counted(len(session.tasks), "case"),
        build_name(run.toolchain),
        target_name(run),
        f"; {done:,} finished earlier" if done else "",
    )
    try:
        verdict_on = verdicts_before(
            reporter.history, run, joins_history=reporter.outputs.joins_history
        )
        cases = len(session.tasks)
        with reporter.preparing(cases), RunProgress(cases) as progress:
            session.check_all(verdict_on, progress, deadline)
    except Interrupted as interruption:
        logger.warning("Interrupted; keeping the results so far")
        return interruption
    return None


def _finished(session: Session, reporter: Reporter, course: Course) -> Run:
    run, config = session.finish(), session.plan.request.config
    if reporter.outputs.by_hand:
        return run
    if course.update_expectations and run.complete:
        with reporter.noting_trouble():
            config = update_expectations(config, run.results, session.plan.listed)
    elif course.update_expectations:
        logger.warning("%s is not updated until the run is complete", config.path)
    return replace(run, results=Lazy(config.annotated, run.results))


def _repeating(session: Session) -> Repeating:
    setup = session.plan.setup
    tools = (IMPORT, COMPILE, RUN) if setup.target.device else (IMPORT, COMPILE)
    executables = {tool: setup.tools.executable(tool) for tool in tools}
    return Repeating(session.journal.text, executables, session.kept_folders)
