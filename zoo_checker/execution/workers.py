"""Checks cases side by side on this machine.

On threads: the work is in child processes anyway, and worker processes would outlive a killed
runner.
"""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Protocol

from zoo_checker.errors import Stopped
from zoo_checker.execution.admission import Admission
from zoo_checker.execution.case_runner import CaseRunner
from zoo_checker.execution.task import Outcome, Task

Deliver = Callable[[Outcome], None]
# Python sees a signal that went to another thread only once the main one wakes.
_TICK_SECONDS = 0.25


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
        turns = iter(tasks)

        def work() -> None:
            with suppress(Stopped):
                for _ in turns:
                    with admission.next_of(waiting, self._download_early) as task:
                        deliver(self._runner.check(task))

        _on_threads(work, min(self._jobs, len(tasks)))

    def close(self) -> None:
        self._runner.close()

    def _download_early(self, waiting: Iterable[Task]) -> None:
        """One for each thread, which bounds the disk. A benchmark is not to be disturbed."""
        for task in islice(waiting, self._jobs):
            if not task.benchmark:
                self._runner.transfers.start(task.case)


def _on_threads(work: Callable[[], None], count: int) -> None:
    """Raises at once whatever a thread raises, and leaves the others behind.

    joblib polls a hundred times a second, `ThreadPool` loses a KeyboardInterrupt, and an executor
    holds up the exit for a thread that is busy with a large file.
    """
    endings: SimpleQueue[BaseException | None] = SimpleQueue()

    def run() -> None:
        try:
            work()
        except BaseException as error:  # noqa: BLE001 - the caller raises it
            endings.put(error)
        else:
            endings.put(None)

    for _ in range(count):
        Thread(target=run, daemon=True).start()
    while count:
        try:
            ending = endings.get(timeout=_TICK_SECONDS)
        except Empty:
            continue
        if ending:
            raise ending
        count -= 1
