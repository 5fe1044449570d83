"""The work of `check`: run the cases, keep the results, and say what they mean."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from report.errors import ReportError
from report.exports.terminal import Repeating, diff_lines, run_lines
from report.files import write_output
from report.gate import FailOn, gate
from report.history.comparison import against_newest, against_predecessors, recent_durations
from report.history.formats import encode_run
from report.history.store import History, ReadText
from report.site.render import check_destination, render_site
from report.wording import build_name, counted, summary_line, target_name
from zoo_checker.execution.plan import Plan, Request, choose_cases, make_plan
from zoo_checker.execution.session import Session
from zoo_checker.results import Run
from zoo_checker.toolchain.locate import COMPILE, IMPORT, RUN
from zoo_cli.console import complain, complain_about, show
from zoo_cli.interrupts import Interrupted, noting_signals
from zoo_cli.progress import RunProgress

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Outputs:
    history: Path
    site: Path
    alias: str | None
    json_file: Path | None
    record: bool


def print_paths(request: Request) -> int:
    _, chosen = choose_cases(request)
    width = max((len(case.id) for case in chosen.cases), default=0)
    show(
        f"{case.id:{width}}  {case.remote.path if case.remote else case.path}"
        + (f"  (skipped, {case.exclusion.message})" if case.exclusion else "")
        for case in sorted(chosen.cases, key=lambda case: case.id)
    )
    return 0


def check_and_report(request: Request, outputs: Outputs, fail_on: FailOn) -> int:
    _refuse_hopeless(outputs)
    plan = make_plan(request)
    history = History(outputs.history)
    session, interruption = _check(plan, history)

    troubles: list[str] = []
    with noting_signals() as late_signals:
        run = session.finish()
        if outputs.json_file:
            with _noted_in(troubles):
                texts = {name: session.journal.text(name) for r in run.results for name in r.texts}
                write_output(outputs.json_file, encode_run(run, texts))
        saved = not outputs.record or _record(run, history, session.journal.text, plan, troubles)
        tools = (IMPORT, COMPILE, RUN) if plan.target.device else (IMPORT, COMPILE)
        executables = {tool: plan.tools.executable(tool) for tool in tools}
        show(run_lines(run, Repeating(session.journal.text, executables, session.kept_folders)))
        if saved:
            plan.workspace.remove()

    comparison = (against_predecessors if outputs.record else against_newest)(history, run)
    show(["", *diff_lines(comparison)])
    if outputs.record and saved:
        with _noted_in(troubles):
            show([f"Site: {render_site(history, outputs.site, outputs.alias)}"])

    decision = gate(run, comparison.diff, fail_on)
    interruption = interruption or next(iter(late_signals), None)
    for trouble in troubles:
        complain(trouble)
    unreadable = complain_about(history)
    if interruption:
        status = interruption.exit_status
    elif troubles or unreadable:
        status = 2
    else:
        status = decision.status
        if decision.why:
            show([f"Exit status {status}: {decision.why}."])
    show([summary_line(run.results)])
    return status


def _refuse_hopeless(outputs: Outputs) -> None:
    """Better now than after a night of checking."""
    folders = [outputs.history, outputs.site] if outputs.record else []
    if outputs.json_file and not outputs.json_file.exists():
        folders.append(outputs.json_file.parent)
    for folder in folders:
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            raise ReportError(f"cannot write in {folder}: {existing} is not a writable folder")
    if outputs.record:
        check_destination(outputs.site, outputs.alias)


def _check(plan: Plan, history: History) -> tuple[Session, Interrupted | None]:
    total = sum(not case.exclusion for case in plan.cases)
    logger.info(
        "Checking %s with %s for %s",
        counted(total, "case"),
        build_name(plan.run.toolchain),
        target_name(plan.run),
    )
    durations = recent_durations(history, plan.run.config.name) if total > plan.jobs else {}
    progress = RunProgress(total)
    session = Session(plan, progress)
    try:
        with progress:
            session.check_all(durations)
    except Interrupted as interruption:
        logger.warning("Interrupted; keeping the results so far")
        return session, interruption
    return session, None


def _record(
    run: Run, history: History, read_text: ReadText, plan: Plan, troubles: list[str]
) -> bool:
    try:
        logger.info("Recorded %s", history.append(run, read_text))
    except ReportError as error:
        rescue = History(plan.workspace.run_folder / "history")
        try:
            rescue.append(run, read_text)
            troubles.append(f"{error}. The run is kept in {rescue.folder}: copy that into history")
        except ReportError:
            troubles.append(f"{error}. What could be written is in {plan.workspace.run_folder}")
        return False
    return True


@contextmanager
def _noted_in(troubles: list[str]) -> Iterator[None]:
    """One output that cannot be written must not cost the others."""
    try:
        yield
    except ReportError as error:
        troubles.append(str(error))
