"""What reproduce, reduce and bisect share: one case, ready to be checked again and again."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event

from zoo_checker.errors import SetupError
from zoo_checker.execution.plan import TaskMaker
from zoo_checker.execution.request import Request, Setup, set_up
from zoo_checker.execution.task import Task
from zoo_checker.processes.deadline import calling_when
from zoo_checker.results import Status
from zoo_checker.sources.case import Case
from zoo_checker.triage.lab import Examined, Lab


@dataclass(frozen=True)
class CaseUnderTest:
    request: Request
    setup: Setup
    task: Task

    @staticmethod
    def of(request: Request, case: Case) -> "CaseUnderTest":
        return Build(request).for_case(case)

    def examine(self, lab: Lab, task: Task | None = None) -> Examined:
        """Checks the case, or `task` in its place. Raises SetupError if there is no verdict."""
        examined = lab.examine(task or self.task, self.setup.tools)
        if examined.result.status is Status.ERROR:
            raise SetupError(f"{self.task.case.id} cannot be checked: {examined.result.message}")
        return examined


class Build:
    """A request whose IREE has been found. Making one raises SetupError if it cannot be had."""

    def __init__(self, request: Request) -> None:
        self.request, self.setup = request, set_up(request)
        self._tasks = TaskMaker(request, self.setup)

    def for_case(self, case: Case) -> CaseUnderTest:
        return CaseUnderTest(self.request, self.setup, self._tasks.for_case(case))


@contextmanager
def open_lab(request: Request, stop: Event | None) -> Iterator[Lab]:
    """Opens a lab whose checks raise Stopped once `stop` is set."""
    with Lab(request) as lab, calling_when(stop, lab.stop.set):
        yield lab
