"""Saves finished runs, compares them with history, and renders the site."""

import logging
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from report.analysis.gate import Decision, FailOn, gate
from report.errors import ReportError
from report.exports.judged import Judged
from report.exports.terminal import Repeating
from report.files import Content, write_output
from report.history.comparison import against_newest, on_its_own, on_joining
from report.history.formats import ReadText
from report.history.store import History
from zoo_app.observer import NOBODY, Observer
from zoo_app.outputs import Outputs
from zoo_checker.results import Run

logger = logging.getLogger(__name__)

# In a longer run the second gained is nothing, and the libraries would add to its memory.
_MOST_CASES_TO_PREPARE_FOR = 1000
# For the first cases, which need the interpreter until their compilers have started.
_HEAD_START_SECONDS = 0.05


@dataclass(frozen=True, kw_only=True)
class CheckReport:
    """What a check, a backfill or a merge came to."""

    # One of each for every configuration that was checked.
    runs: Sequence[Run]
    decisions: Sequence[Decision]
    # The front page, if the site was rendered.
    site: Path | None
    # Outputs that could not be written, and history that could not be read.
    problems: Sequence[str]
    # What cut the work short. The results so far were saved all the same.
    interruption: KeyboardInterrupt | None
    is_matrix: bool

    @property
    def status(self) -> int:
        """The exit status, unless the work was interrupted."""
        return 2 if self.problems else max((one.status for one in self.decisions), default=0)


class Recorder:
    """Takes runs one by one through `keep` and `judge`. Then `finish` writes what they share."""

    def __init__(self, outputs: Outputs, observer: Observer = NOBODY) -> None:
        outputs.refuse_hopeless()
        self.history = History(outputs.history)
        self.outputs = outputs
        self.observer = observer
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
        """Writes the run's own files, and adds it to history or, failing that, to `rescue`."""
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
        """Compares the run with history, and decides its exit status."""
        outputs = self.outputs
        against = on_joining if outputs.joins_history else against_newest
        comparison = on_its_own(run) if outputs.by_hand else against(self.history, run)
        usual = FailOn.FAILURE if run.selection.models or outputs.by_hand else FailOn.REGRESSION
        rule, revealed = outputs.fail_on or usual, comparison.revealed.values()
        decision = gate(run, comparison.diff, rule, outputs.also_fail_on, revealed)
        is_recorded = outputs.record and self.all_saved
        self._judged.append(Judged(comparison, decision, repeating.read_text, is_recorded))
        self.observer.judged(self._judged[-1], repeating, by_hand=outputs.by_hand)
        return self._judged[-1]

    def finish(self, interruption: KeyboardInterrupt | None = None) -> CheckReport:
        """Writes the files that cover all runs, and the site."""
        self._write(self.outputs.files_of_all(self._judged))
        runs = [judged.run for judged in self._judged]
        decisions = [judged.decision for judged in self._judged]
        # Rendering has its own standings, and can use the memory of these.
        self._judged.clear()
        self.history.forget_standing()
        site = None
        if self._site_is_due:
            from report.site.render import render_site

            with self.noting_trouble():
                outputs = self.outputs
                site = render_site(self.history, outputs.site, outputs.alias, outputs.site_url)
        return CheckReport(
            runs=runs,
            decisions=decisions,
            site=site,
            problems=[*self.troubles, *self.history.problems.values()],
            interruption=interruption,
            is_matrix=self.outputs.several_runs,
        )

    @contextmanager
    def noting_trouble(self) -> Iterator[None]:
        """Notes a ReportError and goes on: one output that fails must not cost the others."""
        try:
            yield
        except ReportError as error:
            self.troubles.append(str(error))

    def _write(self, files: Iterator[tuple[Path, Content]]) -> None:
        for path, content in files:
            with self.noting_trouble():
                write_output(path, content)


def _load_the_renderer() -> None:
    time.sleep(_HEAD_START_SECONDS)
    from report.site.render import warm_up

    warm_up()


def _rescued(run: Run, read_text: ReadText, folder: Path) -> str:
    try:
        History(folder).append(run, read_text)
    except ReportError:
        return f". What could be written is in {folder.parent}"
    return f". The run is kept in {folder}: copy that into history"
