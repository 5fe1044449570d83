"""Keeps finished runs, says what they mean, and decides the exit status."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from threading import Thread

from report.errors import ReportError
from report.exports.judged import Judged
from report.exports.terminal import Repeating, diff_lines, run_lines
from report.files import write_output
from report.gate import FailOn, gate
from report.history.comparison import against_newest, against_predecessors, on_its_own
from report.history.store import History, ReadText
from report.wording import summary_line
from zoo_checker.results import Run
from zoo_cli.console import complain, complain_about, show
from zoo_cli.interrupts import Interrupted
from zoo_cli.outputs import Outputs

logger = logging.getLogger(__name__)


class Reporter:
    def __init__(self, outputs: Outputs) -> None:
        outputs.refuse_hopeless()
        self.history = History(outputs.history)
        self.outputs = outputs
        self.troubles: list[str] = []
        self.all_saved = True
        self._judged: list[Judged] = []
        self._site_is_due = False

    def prepare(self) -> None:
        """Readies the site's libraries and templates while the cases run."""
        if self.outputs.record:
            Thread(target=_load_the_renderer).start()

    def keep(self, run: Run, read_text: ReadText, rescue: Path | None = None) -> None:
        """Into history, or if that fails, into `rescue`."""
        self._write(self.outputs.files_of_one(run, read_text))
        if not self.outputs.record:
            return
        try:
            if self.history.path_of(run).exists():
                logger.info("%s is recorded already", self.history.path_of(run))
            else:
                logger.info("Recorded %s", self.history.append(run, read_text))
            self._site_is_due = True
        except ReportError as error:
            self.all_saved = False
            self.troubles.append(f"{error}{_rescued(run, read_text, rescue) if rescue else ''}")

    def judge(self, run: Run, repeating: Repeating) -> Judged:
        outputs = self.outputs
        against = against_predecessors if outputs.joins_history else against_newest
        comparison = on_its_own(run) if outputs.by_hand else against(self.history, run)
        show(run_lines(comparison, repeating))
        show([] if outputs.by_hand else ["", *diff_lines(comparison)])
        usual = FailOn.FAILURE if run.selection.models or outputs.by_hand else FailOn.REGRESSION
        decision = gate(run, comparison.diff, outputs.fail_on or usual, outputs.also_fail_on)
        self._judged.append(Judged(comparison, decision, repeating.read_text))
        return self._judged[-1]

    def conclude(self, interruption: Interrupted | None = None) -> int:
        self._write(self.outputs.files_of_all(self._judged))
        if self._site_is_due:
            from report.site.render import render_site

            with self.noting_trouble():
                show([f"Site: {render_site(self.history, self.outputs.site, self.outputs.alias)}"])
        for trouble in self.troubles:
            complain(trouble)
        unreadable = complain_about(self.history)
        if interruption:
            status = interruption.exit_status
        elif self.troubles or unreadable:
            status = 2
        else:
            status = max((judged.decision.status for judged in self._judged), default=0)
            show(self._reasons(status))
        show([summary_line(result for judged in self._judged for result in judged.run.results)])
        return status

    @contextmanager
    def noting_trouble(self) -> Iterator[None]:
        """One output that cannot be written must not cost the others."""
        try:
            yield
        except ReportError as error:
            self.troubles.append(str(error))

    def _write(self, files: Iterator[tuple[Path, bytes]]) -> None:
        for path, content in files:
            with self.noting_trouble():
                write_output(path, content)

    def _reasons(self, status: int) -> Iterator[str]:
        for judged in self._judged:
            if judged.decision.why:
                which = f"in {judged.run.config.name}, " if self.outputs.several_runs else ""
                lead = f"Exit status {status}" if judged.decision.status == status else "Also"
                yield f"{lead}: {which}{judged.decision.why}."


def _load_the_renderer() -> None:
    import_module("report.site.render")
    from report.site.templating import compile_templates

    compile_templates()


def _rescued(run: Run, read_text: ReadText, folder: Path) -> str:
    try:
        History(folder).append(run, read_text)
    except ReportError:
        return f". What could be written is in {folder.parent}"
    return f". The run is kept in {folder}: copy that into history"
