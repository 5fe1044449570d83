"""Keeps finished runs, says what they mean, and decides the exit status."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from report.analysis.gate import Decision, FailOn, gate
from report.errors import ReportError
from report.exports.judged import Judged
from report.exports.terminal import Repeating, run_lines
from report.exports.terminal_diff import diff_lines
from report.files import Content, write_output
from report.history.comparison import against_newest, against_predecessors, on_its_own
from report.history.formats import ReadText
from report.history.store import History
from report.wording import summary_line
from zoo_checker.results import Run
from zoo_cli.console import complain, complain_about, show
from zoo_cli.interrupts import Interrupted
from zoo_cli.outputs import Outputs

logger = logging.getLogger(__name__)

# In a longer run the second gained is nothing, and the libraries would add to its memory.
_MOST_CASES_TO_PREPARE_FOR = 1000


class Reporter:
    def __init__(self, outputs: Outputs) -> None:
        outputs.refuse_hopeless()
        self.history = History(outputs.history)
        self.outputs = outputs
        self.troubles: list[str] = []
        self.all_saved = True
        self._judged: list[Judged] = []
        self._site_is_due = False

    @contextmanager
    def preparing(self, cases: int) -> Iterator[None]:
        """Readies the site's libraries and templates meanwhile. Rendering reports any fault."""
        with ThreadPoolExecutor(1) as aside:
            if self.outputs.record and cases <= _MOST_CASES_TO_PREPARE_FOR:
                aside.submit(_load_the_renderer)
            yield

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
        decisions = [(judged.run.config.name, judged.decision) for judged in self._judged]
        summary = summary_line(result for judged in self._judged for result in judged.run.results)
        # Rendering reads the runs again, and can use the memory that they have now.
        self._judged.clear()
        self.history.forget_standing()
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
            status = max((decision.status for _, decision in decisions), default=0)
            show(self._reasons(decisions, status))
        show([summary])
        return status

    @contextmanager
    def noting_trouble(self) -> Iterator[None]:
        """One output that cannot be written must not cost the others."""
        try:
            yield
        except ReportError as error:
            self.troubles.append(str(error))

    def _write(self, files: Iterator[tuple[Path, Content]]) -> None:
        for path, content in files:
            with self.noting_trouble():
                write_output(path, content)

    def _reasons(self, decisions: list[tuple[str, Decision]], status: int) -> Iterator[str]:
        for name, decision in decisions:
            if decision.why:
                which = f"in {name}, " if self.outputs.several_runs else ""
                lead = f"Exit status {status}" if decision.status == status else "Also"
                yield f"{lead}: {which}{decision.why}."


def _load_the_renderer() -> None:
    from report.site.render import warm_up

    warm_up()


def _rescued(run: Run, read_text: ReadText, folder: Path) -> str:
    try:
        History(folder).append(run, read_text)
    except ReportError:
        return f". What could be written is in {folder.parent}"
    return f". The run is kept in {folder}: copy that into history"
