"""Checks cases side by side on this machine.

On threads: the work is in child processes anyway, and joblib's process workers would outlive a
killed runner.
"""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Protocol

from joblib import Parallel, delayed

from zoo_checker.errors import Stopped
from zoo_checker.execution.admission import Admission
from zoo_checker.execution.case_runner import CaseRunner
from zoo_checker.execution.task import Outcome, Task

Deliver = Callable[[Outcome], None]


class Workers(Protocol):
    # Why tasks were left undone, if it was not that the run was stopped.
    trouble: str | None

    def check(self, tasks: Sequence[Task], deliver: Deliver) -> None: ...

    def close(self) -> None: ...


class Threads:
    trouble: str | None = None

    def __init__(self, station: CaseRunner, jobs: int) -> None:
        self._runner = station
        self._jobs = jobs

    def check(self, tasks: Sequence[Task], deliver: Deliver) -> None:
        waiting, admission = deque(tasks), Admission(self._runner.stop)

        def check_next() -> None:
            with suppress(Stopped), admission.next_of(waiting, self._download_early) as task:
                deliver(self._runner.check(task))

        jobs = max(1, min(self._jobs, len(tasks)))
        Parallel(jobs, backend="threading", batch_size=1)(delayed(check_next)() for _ in tasks)

    def close(self) -> None:
        self._runner.close()

    def _download_early(self, waiting: Iterable[Task]) -> None:
        """One for each thread, which bounds the disk. A benchmark is not to be disturbed."""
        for task in islice(waiting, self._jobs):
            if not task.benchmark:
                self._runner.transfers.start(task.case)
