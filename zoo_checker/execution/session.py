"""Carries out a plan, and gives every case a result even if it is cut short."""

import logging
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from threading import Event
from typing import Protocol

from msgspec.structs import replace

from zoo_checker.execution.journal import Journal
from zoo_checker.execution.pipeline import CaseCheck
from zoo_checker.execution.plan import Plan
from zoo_checker.execution.workers import Workers, longest_first
from zoo_checker.processes.child import Limits
from zoo_checker.processes.warm import WarmCommand
from zoo_checker.results import CaseId, Reason, Result, Run, Status
from zoo_checker.sources.case import Case
from zoo_checker.sources.download import Downloader
from zoo_checker.sources.fetch import Fetcher
from zoo_checker.toolchain.workbench import Workbench

logger = logging.getLogger(__name__)


class Observer(Protocol):
    """Called from worker threads."""

    def downloading(self, name: str, done: int, size: int) -> None: ...

    def finished(self, result: Result) -> None: ...


class Session:
    def __init__(self, plan: Plan, observer: Observer) -> None:
        self._plan = plan
        self._observer = observer
        self._stop = Event()
        self._fetcher = Fetcher(
            plan.request.workdir / "downloads",
            Downloader(self._stop, observer.downloading),
            plan.request.keep_models,
        )
        self.journal = Journal(plan.workspace.run_folder / "journal")
        # For a failed case, the folder in which its commands can be repeated.
        self.kept_folders: dict[CaseId, Path] = {}

    def check_all(self, known_seconds: Mapping[CaseId, float]) -> None:
        cases = longest_first(
            [case for case in self._plan.cases if not case.exclusion], known_seconds
        )
        Workers(self._plan.tools, self._plan.jobs, self._stop).run(cases, self._check)

    def finish(self) -> Run:
        finished = self.journal.close()
        cases = sorted(self._plan.cases, key=lambda case: case.id)
        results = tuple(finished.get(case.id) or _never_finished(case) for case in cases)
        complete = not any(result.reason is Reason.INTERRUPTED for result in results)
        sized = {name for result in results for name in result.dimensions}
        if complete and (unused := self._plan.request.settings.dimensions.keys() - sized):
            logger.warning(
                "--dim %s changed nothing: no generated input has a dimension of that name",
                ", ".join(sorted(unused)),
            )
        return replace(
            self._plan.run, results=results, complete=complete, finished=datetime.now(UTC)
        )

    def _check(self, case: Case, importer: WarmCommand | None) -> None:
        plan, settings = self._plan, self._plan.request.settings
        limits = Limits(settings.timeout or case.timeout, settings.memory_limit)
        folder = plan.workspace.case_folder(case.id)
        bench = Workbench(plan.tools, importer, folder, limits, self._stop)
        outcome = CaseCheck(case, settings, plan.target, self._fetcher, bench).outcome()

        if outcome.result.status is Status.FAILED:
            wanted = plan.request.keep_models or case.id in plan.run.selection.named_exactly
            if kept := plan.workspace.keep(case.id, whatever_its_size=wanted):
                self.kept_folders[case.id] = kept
        else:
            plan.workspace.discard(case.id)
        if self.journal.add(outcome):
            self._observer.finished(outcome.result)


def _never_finished(case: Case) -> Result:
    if case.exclusion:
        reason, message = case.exclusion.reason, case.exclusion.message
        return Result(case=case.id, status=Status.SKIPPED, reason=reason, message=message)
    message = "the run was interrupted before this case finished"
    return Result(case=case.id, status=Status.ERROR, reason=Reason.INTERRUPTED, message=message)
