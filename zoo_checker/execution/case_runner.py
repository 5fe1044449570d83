"""Checks cases on this machine, and confirms their results. Its threads share one runner."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Condition

from zoo_checker.errors import Stopped
from zoo_checker.execution.confirming import confirmed
from zoo_checker.execution.pipeline import CaseCheck
from zoo_checker.execution.quiet import at_work
from zoo_checker.execution.task import Outcome, Task, unchecked
from zoo_checker.execution.workspace import Workspace
from zoo_checker.locking import locked
from zoo_checker.processes.child import Limits
from zoo_checker.processes.deadline import reminding
from zoo_checker.processes.warm import WarmPool
from zoo_checker.results import Reason, Status
from zoo_checker.sources.transfers import Transfers
from zoo_checker.toolchain.locate import Tools
from zoo_checker.toolchain.workbench import Workbench

logger = logging.getLogger(__name__)

# Long enough to kill children; a thread that is busy with a large file has none.
_GRACE_SECONDS = 3


class CaseRunner:
    def __init__(
        self, tools: Tools, workspace: Workspace, transfers: Transfers, pool: WarmPool
    ) -> None:
        self.transfers = transfers
        self.stop = transfers.stop
        self._tools = tools
        self._workspace = workspace
        self._pool = pool
        self._changed = Condition()
        self._busy = 0

    def check(self, task: Task) -> Outcome:
        """Raises Stopped if the run ends first."""
        try:
            if task.span:
                folder = self._workspace.artifacts_folder(task.case.id)
                with locked(folder):
                    return replace(self._attempt(task, folder), kept=folder)
            # Without threads, as on a full night, so that they alone can raise no alarm.
            again = replace(task, threaded=False, benchmark=False, measures_layers=False)
            folder = self._workspace.case_folder(task.case.id)
            first = task.first or self._first(task, folder)
            return confirmed(task, first, partial(self._attempt, again, folder))
        except OSError as error:
            return unchecked(task, Reason.DISK, f"cannot use the work folder: {error}")
        finally:
            self._workspace.clear_scratch(task.case.id)
            self.transfers.release(task.case)

    @contextmanager
    def bench(self, task: Task, folder: Path) -> Iterator[Workbench]:
        limits = Limits(task.settings.timeout or task.case.timeout, task.settings.memory_limit)
        workdir = self._workspace.workdir
        with self._counted(), at_work(workdir, self.stop) as machine:
            bench = Workbench(
                self._tools, self._pool, folder, limits, self.stop, workdir, machine.await_quiet
            )
            if driver := task.target.accelerator:
                # Modules that ran side by side have crashed GPUs in IREE's own CI.
                bench.device_lock = workdir / "devices" / driver

            def remind(seconds: float) -> None:
                logger.info("%s: %s (%.0f s so far)", task.case.id, bench.activity, seconds)

            with reminding(remind):
                yield bench

    def close(self) -> None:
        """Afterwards no child process is left."""
        self.stop.set()
        with self._changed:
            self._changed.wait_for(lambda: not self._busy, _GRACE_SECONDS)
        self._pool.close()
        self.transfers.close()

    def _attempt(self, task: Task, folder: Path) -> Outcome:
        with self.bench(task, folder) as bench:
            return CaseCheck(task, self.transfers, bench).outcome()

    def _first(self, task: Task, folder: Path) -> Outcome:
        outcome = self._attempt(task, folder)
        if outcome.result.status is not Status.FAILED:
            self._workspace.discard(task.case.id)
            return outcome
        kept = self._workspace.keep(task.case.id, whatever_its_size=task.keep_whatever_its_size)
        return replace(outcome, kept=kept)

    @contextmanager
    def _counted(self) -> Iterator[None]:
        with self._changed:
            if self.stop.is_set():
                raise Stopped
            self._busy += 1
        try:
            yield
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify_all()
