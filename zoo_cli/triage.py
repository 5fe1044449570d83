"""What `reproduce`, `reduce` and `bisect` share: one case, and a reproducer for it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from report.analysis.standing import Standing
from report.exports.issue import Issue
from report.history.store import History
from report.history.turns import Turn, last_turn
from report.wording import outcome
from zoo_checker.errors import SetupError
from zoo_checker.execution.plan import TaskMaker
from zoo_checker.execution.request import Request, Setup, set_up
from zoo_checker.execution.task import Task
from zoo_checker.execution.workspace import folder_name
from zoo_checker.results import CaseId, Status
from zoo_checker.sources.case import Case
from zoo_checker.triage.destination import Destination
from zoo_checker.triage.lab import Examined, Lab, find_case
from zoo_checker.triage.reduction import Reduction
from zoo_checker.triage.reproducer import Reproducer, write_reproducer
from zoo_checker.triage.script import SCRIPT
from zoo_cli.console import complain, complain_about, show, start_logging
from zoo_cli.requesting import requests_from


def one_request(given: dict[str, Any]) -> Request:
    start_logging(given["log_level"], given["log_to_file"])
    request, *others = requests_from(given)
    if others:
        raise click.UsageError("this command takes one --config")
    request.workdir.mkdir(parents=True, exist_ok=True)
    return request


@dataclass(frozen=True)
class Subject:
    request: Request
    setup: Setup
    task: Task

    @staticmethod
    def of(request: Request, case: Case) -> "Subject":
        setup = set_up(request)
        return Subject(request, setup, TaskMaker(request, setup).for_case(case))

    def examine(self, lab: Lab, task: Task | None = None) -> Examined:
        """Raises SetupError if there is no verdict."""
        examined = lab.examine(task or self.task, self.setup.tools)
        if examined.result.status is Status.ERROR:
            raise SetupError(f"{self.task.case.id} cannot be checked: {examined.result.message}")
        return examined


def subject_and_destination(given: dict[str, Any]) -> tuple[Subject, Destination]:
    request = one_request(given)
    case = find_case(request, given["case"])
    destination = Destination(given["output"] or Path("reproducers", folder_name(case.id)))
    destination.require_free()
    return Subject.of(request, case), destination


@dataclass(frozen=True)
class Background:
    standing: Standing
    turn: Turn | None

    @staticmethod
    def of(history: History, series: str, case: CaseId) -> "Background":
        standing = history.standing(history.series().get(series, []))
        return Background(standing, last_turn(history, series, case))


def hand_over(
    subject: Subject,
    lab: Lab,
    examined: Examined,
    destination: Destination,
    background: Background,
    remarks: Sequence[str] = (),
) -> Reproducer:
    if examined.finding and examined.finding.is_hidden:
        examined, remark = _only_the_wrong_piece(subject, lab, examined)
        remarks = [*remarks, remark]
    reproducer = write_reproducer(lab, examined, subject.setup.toolchain)
    result = subject.request.config.annotated(examined.result)
    if reproducer.without_data:
        remarks = [*remarks, f"run.sh stops after compiling: {reproducer.without_data}"]
    if examined.check.data and examined.check.data.model.postprocess:
        remarks = [*remarks, "run.sh compares the outputs without the case's post-processing"]
    if reproducer.discrepancy:
        remarks = [*remarks, f"run.sh did NOT repeat this when tried: {reproducer.discrepancy}"]
    scratch = re.compile(rf"{re.escape(str(examined.bench.folder.parent))}/\w+/")
    notes = tuple(scratch.sub("", note) for note in result.notes)
    remarks = [scratch.sub("", remark) for remark in remarks]
    issue = Issue(
        result=replace(result, expected=None, notes=notes),
        log=examined.text(result.log) if result.log else "",
        commands=reproducer.commands,
        versions=reproducer.versions,
        standing=background.standing,
        turn=background.turn,
        remarks=remarks,
    )
    (reproducer.folder / "issue.md").write_text(issue.text(), encoding="utf-8")
    destination.replace_with(reproducer.folder)
    return reproducer


def _only_the_wrong_piece(subject: Subject, lab: Lab, whole: Examined) -> tuple[Examined, str]:
    """A script sees only a model's outputs, where this fault is no larger than rounding."""
    assert whole.finding and whole.finding.wrong_piece
    piece = f"the piece that ends at {whole.finding.wrong_piece.description}"
    reduction = Reduction(lab, whole, lambda _: None)
    with suppress(SetupError):
        reduction.cut_to_wrong_piece()
    if reduction.best:
        cut = subject.examine(lab, reduction.best.task)
        if cut.finding and not cut.finding.is_hidden:
            return cut, f"The model is cut to {piece}: rounding hides the fault in the whole."
    return (
        whole,
        f"Only {piece} shows the fault. run.sh may also fail by rounding once it is fixed.",
    )


def conclude(
    subject: Subject,
    lab: Lab,
    examined: Examined,
    destination: Destination,
    history: History,
    remarks: Sequence[str] = (),
    was_hidden: bool = False,
) -> int:
    result = examined.result
    background = Background.of(history, subject.setup.series.name, result.case)
    if was_hidden:
        # History saw only the failure in front of it.
        background = Background(background.standing, None)
    reproducer = hand_over(subject, lab, examined, destination, background, remarks)
    words = None if result.reference_suspect else outcome(result)
    show([": ".join(filter(None, (result.case, words, result.signature))), *remarks])
    script = destination.folder / SCRIPT
    if reproducer.discrepancy and examined.check.data and examined.check.data.model.postprocess:
        complain(f"{script} ends otherwise, as it lacks the case's post-processing")
    elif reproducer.discrepancy:
        complain(
            f"{script} did not repeat that, so the case is flaky or needs something else: "
            f"{reproducer.discrepancy}"
        )
    else:
        did = "fails in the same way" if result.status is Status.FAILED else "passes too"
        show([f"Wrote {destination.folder}. Its {SCRIPT} was run once, and {did}."])
    return 2 if complain_about(history) or reproducer.discrepancy else 0
