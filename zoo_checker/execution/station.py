"""One machine's means of checking cases, shared by its threads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Condition

from zoo_checker.errors import Stopped
from zoo_checker.execution.confirming import confirmed
from zoo_checker.execution.pipeline import CaseCheck
from zoo_checker.execution.task import Outcome, Task
from zoo_checker.execution.workspace import Workspace
from zoo_checker.locking import locked
from zoo_checker.processes.child import Limits
from zoo_checker.processes.warm import WarmCommand
from zoo_checker.results import Status
from zoo_checker.sources.fetch import Fetcher
from zoo_checker.toolchain.devices import driver_of, is_accelerator
from zoo_checker.toolchain.locate import IMPORT_ENTRY_POINT, Tools
from zoo_checker.toolchain.workbench import Workbench

# Long enough to kill children; a thread stuck on the network has none, and is left behind.
_GRACE_SECONDS = 3


class Station:
    def __init__(self, tools: Tools, workspace: Workspace, fetcher: Fetcher) -> None:
        self._tools = tools
        self._workspace = workspace
        self._fetcher = fetcher
        self._stop = fetcher.downloader.stop
        self._changed = Condition()
        self._idle: list[WarmCommand] = []
        self._busy = 0

    def check(self, task: Task) -> Outcome:
        """Raises Stopped if the run ends first."""
        if task.span:
            folder = self._workspace.artifacts_folder(task.case.id)
            with locked(folder), self.bench(task, folder) as bench:
                return replace(self.case_check(task, bench).outcome(), kept=folder)

        def attempt() -> Outcome:
            with self.bench(task, self._workspace.case_folder(task.case.id)) as bench:
                return self.case_check(task, bench).outcome()

        try:
            return confirmed(task, task.first or self._first(task, attempt), attempt)
        finally:
            self._workspace.clear_scratch(task.case.id)

    def case_check(self, task: Task, bench: Workbench) -> CaseCheck:
        return CaseCheck(task, self._fetcher, bench)

    @contextmanager
    def bench(self, task: Task, folder: Path) -> Iterator[Workbench]:
        limits = Limits(task.settings.timeout or task.case.timeout, task.settings.memory_limit)
        with self._importer() as importer:
            bench = Workbench(
                self._tools, importer, folder, limits, self._stop, self._workspace.workdir
            )
            if (device := task.target.device) and is_accelerator(device):
                # Modules that ran side by side have crashed GPUs in IREE's own CI.
                bench.device_lock = self._workspace.workdir / "devices" / driver_of(device)
            yield bench

    def close(self) -> None:
        """Afterwards no child process is left."""
        self._stop.set()
        with self._changed:
            self._changed.wait_for(lambda: not self._busy, _GRACE_SECONDS)
            for importer in self._idle:
                importer.close()

    def _first(self, task: Task, attempt: Callable[[], Outcome]) -> Outcome:
        outcome = attempt()
        if outcome.result.status is not Status.FAILED:
            self._workspace.discard(task.case.id)
            return outcome
        kept = self._workspace.keep(task.case.id, whatever_its_size=task.keep_whatever_its_size)
        return replace(outcome, kept=kept)

    @contextmanager
    def _importer(self) -> Iterator[WarmCommand | None]:
        with self._changed:
            if self._stop.is_set():
                raise Stopped
            self._busy += 1
            importer = self._idle.pop() if self._idle else self._new_importer()
        try:
            yield importer
        finally:
            with self._changed:
                self._busy -= 1
                self._idle += [importer] if importer else []
                self._changed.notify_all()

    def _new_importer(self) -> WarmCommand | None:
        python = self._tools.importer_python
        return WarmCommand(python, IMPORT_ENTRY_POINT, self._stop) if python else None
