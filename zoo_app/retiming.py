"""Times a run's cases in pairs with the builds of earlier runs, for --retime."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from report.repeating import build_argument
from report.wording import build_name, counted, outcome_and
from zoo_app.one_case import Build, CaseUnderTest
from zoo_app.pairing import DuePair
from zoo_app.two_builds import TIMED, Comparer
from zoo_checker.errors import SetupError
from zoo_checker.execution.request import Request, Setup
from zoo_checker.execution.task import Task
from zoo_checker.results import CaseId, Paired, RunHeader, Status
from zoo_checker.triage.lab import Lab

logger = logging.getLogger(__name__)


@dataclass
class Retimer:
    lab: Lab
    # Of the run that is being recorded.
    request: Request
    setup: Setup
    cases: int
    # Adds a note to a case's result.
    note: Callable[[CaseId, str], None]
    _builds: dict[object, Build | None] = field(default_factory=dict)

    def against(self, earlier: RunHeader, task: Task, deadline: float) -> Paired | None:
        """None if that build cannot be had, or nothing could be timed."""
        identity = earlier.toolchain.identity
        if identity not in self._builds:
            self._builds[identity] = self._build_of(earlier)
        if not (build := self._builds[identity]):
            return None
        base = build.for_case(task.case)
        new = CaseUnderTest(self.request, self.setup, task)
        comparer = Comparer(self.lab, TIMED, self.cases, self.request.jobs or 1)
        found = comparer.compare(base, new, latest=deadline)
        self.lab.release(task.case)
        if found.new.status is Status.FAILED:
            words = outcome_and(found.new, found.new.signature)
            logger.warning("%s passed, but not when it was checked again: %s", found.case, words)
            self.note(found.case, f"it did not pass when --retime checked it again: {words}")
        for why in found.untimed:
            logger.info("%s: %s", task.case.id, why)
        times = {key: found.figures[key] for key in TIMED if key in found.figures}
        return Paired(*identity, times) if times else None

    def _build_of(self, run: RunHeader) -> Build | None:
        try:
            build = Build(self.request.with_iree(build_argument(run)))
            if not _is_build_of(build.setup, run):
                now = build_name(build.setup.toolchain)
                raise SetupError(f"{build.request.iree} is now {now}")
        except SetupError as trouble:
            logger.warning("Nothing is timed with %s: %s", build_name(run.toolchain), trouble)
            return None
        return build


def _is_build_of(setup: Setup, run: RunHeader) -> bool:
    now, then = setup.toolchain, run.toolchain
    return now.identity == then.identity or (
        bool(now.fingerprint) and now.fingerprint == then.fingerprint
    )


def retiming_words(due: Sequence[DuePair], done: Sequence[DuePair]) -> str:
    suspects, settled = (sum(one.is_suspect for one in pairs) for pairs in (due, done))
    return (
        f"Timed in pairs: {settled:,} of {counted(suspects, 'suspected step')}, and "
        f"{len(done) - settled:,} of {counted(len(due) - suspects, 'other case')}."
    )
