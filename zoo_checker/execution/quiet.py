"""Lets one case have the machine to itself, among all runs that share a work folder.

Cases at work share the lock `working`. One that wants quiet first shares `hush`, which keeps new
cases from starting, and then takes `working` for itself.
"""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import IO

from zoo_checker.errors import Stopped

_TICK_SECONDS = 0.02


@dataclass(frozen=True)
class Shift:
    """One case's time at work."""

    working: IO[bytes]
    hush: IO[bytes]
    stop: Event

    def await_quiet(self) -> None:
        """Until the shift ends, this case is then alone."""
        self.take(self.hush, fcntl.LOCK_SH)
        fcntl.flock(self.working, fcntl.LOCK_UN)
        self.take(self.working, fcntl.LOCK_EX)

    def take(self, lock: IO[bytes], how: int) -> None:
        # By polling, since a thread that waits in flock could not be stopped.
        while True:
            with suppress(BlockingIOError):
                return fcntl.flock(lock, how | fcntl.LOCK_NB)
            if self.stop.wait(_TICK_SECONDS):
                raise Stopped


@contextmanager
def at_work(workdir: Path, stop: Event) -> Iterator[Shift]:
    with (
        (workdir / "working.lock").open("wb") as working,
        (workdir / "hush.lock").open("wb") as hush,
    ):
        shift = Shift(working, hush, stop)
        shift.take(hush, fcntl.LOCK_EX)
        shift.take(working, fcntl.LOCK_SH)
        fcntl.flock(hush, fcntl.LOCK_UN)
        yield shift
