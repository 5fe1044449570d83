"""Which case starts next: the longest of those that fit in memory beside the running ones."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from threading import Condition, Event

from zoo_checker.errors import Stopped
from zoo_checker.execution.host import available_memory
from zoo_checker.execution.task import Task

_GUESSED_BYTES_PER_SECOND = 20_000
# As measured: the compiler's own size, and what weights grow to as MLIR text is compiled.
_LEAST_BYTES = 200 << 20
_LEAST_BYTES_WITH_PYTORCH = 1200 << 20
_BYTES_PER_MODEL_BYTE = 6
# Besides its children's, the runner holds a case's model and tensors for a while.
_OUR_BYTES_PER_MODEL_BYTE = 2
_HEADROOM = 1.2
_TICK_SECONDS = 0.5


def longest_first(tasks: Iterable[Task]) -> list[Task]:
    def expected_seconds(task: Task) -> float:
        if task.before and task.before.seconds:
            return task.before.seconds
        return task.case.size / _GUESSED_BYTES_PER_SECOND

    return sorted(tasks, key=expected_seconds, reverse=True)


def expected_memory(task: Task) -> int:
    """Never less than its size suggests: last time, it may have failed before its peak."""
    size, seen = task.case.size, task.before.peak_memory if task.before else 0
    least = _LEAST_BYTES_WITH_PYTORCH if task.case.is_exported else _LEAST_BYTES
    children = max(int(_HEADROOM * seen), least + _BYTES_PER_MODEL_BYTE * size)
    return children + _OUR_BYTES_PER_MODEL_BYTE * size


class Admission:
    def __init__(self, stop: Event) -> None:
        self._stop = stop
        self._changed = Condition()
        self._reserved = 0
        self._budget = 0

    @contextmanager
    def next_of(
        self, waiting: deque[Task], prepare: Callable[[Iterable[Task]], None] = lambda _: None
    ) -> Iterator[Task]:
        """Takes a task out, for as long as it runs. One that fits nowhere runs alone.

        `prepare` sees those that still wait, before another thread can take one.
        """
        with self._changed:
            while True:
                if self._stop.is_set():
                    raise Stopped
                if task := self._take(waiting):
                    break
                self._changed.wait(_TICK_SECONDS)
            self._reserved += expected_memory(task)
            prepare(waiting)
        try:
            yield task
        finally:
            with self._changed:
                self._reserved -= expected_memory(task)
                self._changed.notify_all()

    def _take(self, waiting: deque[Task]) -> Task | None:
        # What is free now does not show the peaks that the running cases have yet to reach.
        free = available_memory()
        self._budget = max(self._budget, free)
        room = min(free, self._budget - self._reserved) if self._reserved else math.inf
        for position, task in enumerate(waiting):
            if expected_memory(task) <= room:
                del waiting[position]
                return task
        return None
