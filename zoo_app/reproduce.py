"""Writes a folder that repeats a case's result with IREE's own tools, and an issue to paste."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from msgspec.structs import replace

from report.analysis.standing import Standing
from report.exports.issue import Form, Issue
from report.history.store import History
from report.history.turns import Turn, last_turn
from zoo_app.attachments import Attachments
from zoo_app.observer import NOBODY, Observer
from zoo_app.one_case import CaseUnderTest, open_lab
from zoo_app.options import ReproduceOptions
from zoo_app.recorded import as_recorded, warn_of_another_build
from zoo_app.requesting import single_request
from zoo_checker.errors import SetupError
from zoo_checker.execution.workspace import folder_name
from zoo_checker.results import CaseId, Result
from zoo_checker.triage.clues import Clues, gather_clues
from zoo_checker.triage.destination import Destination
from zoo_checker.triage.lab import Examined, Lab, find_case
from zoo_checker.triage.reduction import Reduction
from zoo_checker.triage.reproducer import Reproducer, write_reproducer


@dataclass(frozen=True, kw_only=True)
class Reproduction:
    """A folder that was written, and the result that it is to repeat."""

    result: Result
    folder: Path
    # What a reduction found, in sentences.
    remarks: Sequence[str]
    # What run.sh did when it was tried, if it did not repeat the result.
    discrepancy: str | None
    was_tried: bool
    # The files that fail alike, the smallest first.
    forms: Sequence[Form]
    # History that could not be read.
    problems: Sequence[str]
    interruption: KeyboardInterrupt | None = None


def reproduce(
    case: str, options: ReproduceOptions, observer: Observer = NOBODY, stop: Event | None = None
) -> Reproduction:
    """Checks the case, and writes its folder. Raises Stopped if `stop` is set first."""
    subject, destination = case_and_destination(case, options)
    with open_lab(subject.request, stop) as lab:
        examined = subject.examine(lab)
        observer.finished(examined.result)
        background = CaseHistory.for_case(History(options.history), subject)
        return write_reproduction(subject, lab, examined, destination, background)


def case_and_destination(name: str, options: ReproduceOptions) -> tuple[CaseUnderTest, Destination]:
    """Finds the case, and makes sure that its folder may be written."""
    name, options, recorded_iree = as_recorded(name, options)
    request = single_request(options)
    case = find_case(request, name)
    destination = Destination(options.output or Path("reproducers", folder_name(case.id)))
    destination.require_free()
    subject = CaseUnderTest.of(request, case)
    warn_of_another_build(recorded_iree, subject.setup.toolchain)
    return subject, destination


@dataclass(frozen=True)
class CaseHistory:
    standing: Standing
    turn: Turn | None
    # History that could not be read.
    problems: Sequence[str] = ()

    @staticmethod
    def of(history: History, series: str, case: CaseId) -> "CaseHistory":
        standing = history.standing(history.series().get(series, []))
        turn = last_turn(history, series, case)
        return CaseHistory(standing, turn, list(history.problems.values()))

    @staticmethod
    def for_case(history: History, subject: CaseUnderTest) -> "CaseHistory":
        return CaseHistory.of(history, subject.setup.series.name, subject.task.case.id)


def write_reproduction(
    subject: CaseUnderTest,
    lab: Lab,
    examined: Examined,
    destination: Destination,
    background: CaseHistory,
    remarks: Sequence[str] = (),
    attachments: Attachments | None = None,
) -> Reproduction:
    """Writes the folder for a case that has been checked, with what history knows of it."""
    return _write(subject, lab, examined, destination, background, remarks, attachments)[1]


def write_folder(
    subject: CaseUnderTest,
    lab: Lab,
    examined: Examined,
    destination: Destination,
    background: CaseHistory,
    remarks: Sequence[str] = (),
) -> Reproducer:
    """Writes the reproducer and its issue.md, and puts them in place."""
    return _write(subject, lab, examined, destination, background, remarks, None)[0]


def _write(
    subject: CaseUnderTest,
    lab: Lab,
    examined: Examined,
    destination: Destination,
    background: CaseHistory,
    remarks: Sequence[str],
    attachments: Attachments | None,
) -> tuple[Reproducer, Reproduction]:
    attachments = attachments or Attachments(gather_clues(lab, examined))
    if examined.finding and examined.finding.is_hidden:
        examined, remark = _only_the_wrong_piece(lab, examined, attachments.clues)
        remarks = [*remarks, remark]
    toolchain, tries_script = subject.setup.toolchain, attachments.tries_script
    reproducer = write_reproducer(lab, examined, toolchain, tries_script=tries_script)
    forms = attachments.place(examined, reproducer)
    result = subject.request.config.annotated(examined.result)
    remarks = findings = [*attachments.remarks(), *remarks]
    if reproducer.without_data:
        remarks = [*remarks, f"run.sh stops after compiling: {reproducer.without_data}"]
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
        forms=forms,
        culprits=attachments.culprits,
    )
    (reproducer.folder / "issue.md").write_text(issue.text(), encoding="utf-8")
    destination.replace_with(reproducer.folder)
    return reproducer, Reproduction(
        result=examined.result,
        folder=destination.folder,
        remarks=findings,
        discrepancy=reproducer.discrepancy,
        was_tried=tries_script,
        forms=forms,
        problems=background.problems,
    )


def _only_the_wrong_piece(lab: Lab, whole: Examined, clues: Clues) -> tuple[Examined, str]:
    """Cuts the model to its wrong piece, since rounding hides the fault from a script."""
    assert whole.finding and whole.finding.wrong_piece
    piece = f"the piece that ends at {(clues.wrong_piece or whole.finding.wrong_piece).description}"
    reduction = Reduction(lab, whole, lambda _: None, clues=clues)
    with suppress(SetupError):
        reduction.cut_to_wrong_piece()
    cut = reduction.best.examined if reduction.best else None
    if cut and cut.finding and not cut.finding.is_hidden:
        return cut, f"The model is cut to {piece}: rounding hides the fault in the whole."
    return (
        whole,
        f"Only {piece} shows the fault. run.sh may also fail by rounding once it is fixed.",
    )
