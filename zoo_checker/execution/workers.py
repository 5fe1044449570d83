"""Checks cases side by side on this machine.

On threads: the work is in child processes anyway, and joblib's process workers would outlive a
killed runner.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Protocol

from joblib import Parallel, delayed

from zoo_checker.errors import Stopped
from zoo_checker.execution.station import Station
from zoo_checker.execution.task import Outcome, Task

_GUESSED_BYTES_PER_SECOND = 20_000

Deliver = Callable[[Outcome], None]


class Workers(Protocol):
    # Why tasks were left undone, if it was not that the run was stopped.
    trouble: str | None

    def check(self, tasks: Sequence[Task], deliver: Deliver) -> None: ...

    def close(self) -> None: ...


def longest_first(tasks: Sequence[Task]) -> list[Task]:
    def expected_seconds(task: Task) -> float:
        if task.before and task.before.seconds:
            return sum(task.before.seconds.values())
        return task.case.size / _GUESSED_BYTES_PER_SECOND

    return sorted(tasks, key=expected_seconds, reverse=True)


class Threads:
    trouble: str | None = None

    def __init__(self, station: Station, jobs: int) -> None:
        self._station = station
        self._jobs = jobs

    def check(self, tasks: Sequence[Task], deliver: Deliver) -> None:
        def check_one(task: Task) -> None:
            with suppress(Stopped):
                deliver(self._station.check(task))

        jobs = max(1, min(self._jobs, len(tasks)))
        Parallel(n_jobs=jobs, backend="threading", batch_size=1)(map(delayed(check_one), tasks))

    def close(self) -> None:
        self._station.close()
