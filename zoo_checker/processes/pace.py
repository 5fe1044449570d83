"""How fast a child's core is just now, by timing a fixed loop on it.

On a shared machine, a neighbour on the same physical core can halve its speed for minutes. Nothing
in the child's own time tells that from a slower program.
"""

import os
import time
from threading import Lock

import psutil

_WARM_UP_ROUNDS, _ROUNDS = 500, 1500
# A probe holds up all our threads, so together they get a twentieth of the time at most.
_REST_PER_SECOND = 20


class Prober:
    def __init__(self) -> None:
        self._lock = Lock()
        self._rested_at = 0.0

    def pace_beside(self, process: psutil.Process) -> float | None:
        """In microseconds. None if it is too soon for another probe, or the system has no means."""
        with self._lock:
            started = time.monotonic()
            if started < self._rested_at or not hasattr(os, "sched_setaffinity"):
                return None
            # Of this thread alone.
            allowed = os.sched_getaffinity(0)
            try:
                os.sched_setaffinity(0, [process.cpu_num()])
                _timed_loop(_WARM_UP_ROUNDS)
                return _timed_loop(_ROUNDS)
            except (OSError, psutil.Error):
                return None
            finally:
                os.sched_setaffinity(0, allowed)
                self._rested_at = started + _REST_PER_SECOND * (time.monotonic() - started)


PROBER = Prober()


def _timed_loop(rounds: int) -> float:
    started, total = time.thread_time_ns(), 0
    for number in range(rounds):
        total += number * number & 7
    return (time.thread_time_ns() - started) / 1000
