"""Carries out a plan, and gives every case a result even if it is cut short."""

import logging
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from threading import Event
from typing import Protocol

from msgspec import structs

from zoo_checker.config.settings import Layer
from zoo_checker.execution.admission import longest_first
from zoo_checker.execution.case_runner import CaseRunner
from zoo_checker.execution.confirming import unconfirmed
from zoo_checker.execution.journal import Journal
from zoo_checker.execution.plan import Plan
from zoo_checker.execution.task import Outcome, PreviousVerdict, Task
from zoo_checker.execution.workers import Threads, Workers
from zoo_checker.execution.workspace import Workspace
from zoo_checker.processes.deadline import calling_at
from zoo_checker.processes.warm import WarmPool
from zoo_checker.results import UNFINISHED, CaseId, Reason, Result, Run, Status
from zoo_checker.sources.case import Case
from zoo_checker.sources.download import Downloader

logger = logging.getLogger(__name__)

# The one that history would compare with.
VerdictOn = Callable[[CaseId], Result | None]


class Observer(Protocol):
    """Called from worker threads."""

    def downloading(self, name: str, done: int, size: int) -> None: ...

    def finished(self, result: Result) -> None: ...


class Session:
    def __init__(self, plan: Plan, run: Run, journal: Journal, pool: WarmPool) -> None:
        self.plan = plan
        self.run = run
        self.journal = journal
        self.tasks = [task for task in plan.tasks if task.case.id not in journal.results]
        # For a failed case, the folder in which its commands can be repeated.
        self.kept_folders: dict[CaseId, str] = {}
        self._pool = pool
        self._stop = Event()
        self._ending = (Reason.INTERRUPTED, "the run was interrupted before this case finished")

    def inform(self, verdicts_on: Callable[[CaseId], Sequence[Result]]) -> None:
        """Gives each task its case's latest verdict, and then those under other conditions."""
        self.tasks = [_informed(task, verdicts_on(task.case.id)) for task in self.tasks]

    def check_all(
        self, verdict_on: VerdictOn | None, observer: Observer, deadline: float | None = None
    ) -> None:
        """Checks every case that has no result yet. `deadline` is by the monotonic clock."""
        if verdict_on:
            self.inform(lambda case: list(filter(None, [verdict_on(case)])))
        self.tasks = longest_first(self.tasks)
        request = self.plan.request
        for_the_quiet: list[Outcome] = []

        def deliver(outcome: Outcome) -> None:
            if outcome.awaits_quiet:
                for_the_quiet.append(outcome)
                self.journal.add(unconfirmed(outcome, Reason.INTERRUPTED, "the run ended first"))
            elif self.journal.add(outcome):
                if outcome.kept:
                    self.kept_folders[outcome.result.case] = str(outcome.kept)
                result = outcome.result
                observer.finished(result if request.span else request.config.annotated(result))

        with (
            calling_at(deadline, self._run_out_of_time),
            closing(self._workers(observer)) as workers,
        ):
            workers.check(self.tasks, deliver)
            for task in _with_first_attempts(self.tasks, for_the_quiet):
                if not self._stop.is_set() and not workers.trouble:
                    logger.info("Checking %s again, on its own", task.case.id)
                    workers.check([task], deliver)
            if workers.trouble:
                logger.warning("Giving up: %s", workers.trouble)
                self._ending = (Reason.LOST, workers.trouble)

    def stop(self) -> None:
        """Abandons the cases that are running, and starts no more. For any thread."""
        self._stop.set()

    def finish(self) -> Run:
        self.journal.close()
        for case, result in self.journal.results.items():
            if (whole := self.journal.without_lost_texts(result)) is not result:
                self.journal.results[case] = whole
        # An earlier try of a rotating run may have had another share, whose results count too.
        done = self.journal.results
        left = {c.id: self._never_finished(c) for c in self.plan.cases if c.id not in done}
        results = [done.get(case) or left[case] for case in sorted([*done, *left])]
        complete = not any(result.reason in UNFINISHED for result in results)
        if complete and not self.run.shard:
            _warn_of_unused(self.plan.request.flags, results)
        return structs.replace(
            self.run, results=results, complete=complete, finished=datetime.now(UTC)
        )

    def _workers(self, observer: Observer) -> Workers:
        request = self.plan.request
        if request.scheduler:
            # Imported late: Dask is an extra.
            from zoo_checker.execution.cluster.client import Cluster

            return Cluster(request, self.run, self._stop)
        downloader = Downloader(self._stop, observer.downloading)
        workspace = Workspace(self.journal.run_folder, self.run.config.name)
        transfers = workspace.transfers(downloader, keep=request.keep_models)
        runner = CaseRunner(self.plan.setup.tools, workspace, transfers, self._pool)
        return Threads(runner, self.plan.jobs)

    def _run_out_of_time(self) -> None:
        logger.warning("--max-time is up; keeping the results so far")
        self._ending = (Reason.INTERRUPTED, "--max-time was up before this case finished")
        self._stop.set()

    def _never_finished(self, case: Case) -> Result:
        if case.exclusion:
            reason, message = case.exclusion.reason, case.exclusion.message
            return Result(case=case.id, status=Status.SKIPPED, reason=reason, message=message)
        reason, message = self._ending
        return Result(case=case.id, status=Status.ERROR, reason=reason, message=message)


def _warn_of_unused(flags: Layer, results: Sequence[Result]) -> None:
    dimensions, inputs = set(flags.get("dimensions", ())), set(flags.get("inputs", ()))
    has_run = False
    for result in results if dimensions or inputs else ():
        dimensions -= result.dimensions.keys()
        has_run |= result.reference is not None
        for shapes in result.input_shapes:
            inputs -= shapes.keys()
            dimensions -= {f"{name}:{n}" for name in shapes for n in range(len(shapes[name]))}
    if dimensions:
        logger.warning(
            "--dim %s changed nothing: no generated input has a dimension of that name",
            ", ".join(sorted(dimensions)),
        )
    if inputs and has_run:
        logger.warning(
            "--input %s changed nothing: no generated input has that name",
            ", ".join(sorted(inputs)),
        )


def _informed(task: Task, verdicts: Sequence[Result]) -> Task:
    if not verdicts:
        return task
    latest, *others = map(PreviousVerdict.of, verdicts)
    return replace(task, before=latest, set_aside=tuple(others))


def _with_first_attempts(tasks: list[Task], firsts: list[Outcome]) -> list[Task]:
    by_case = {first.result.case: first for first in firsts}
    return [replace(task, first=by_case[task.case.id]) for task in tasks if task.case.id in by_case]
