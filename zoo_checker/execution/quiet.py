"""Lets one case have the machine to itself, among all runs that share a work folder.

Cases at work share the lock `working`. One that wants quiet first shares `hush`, which keeps new
cases from starting, and then takes `working` for itself.
"""

import fcntl
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from threading import Event
from typing import IO

from zoo_checker.errors import Stopped

logger = logging.getLogger(__name__)

_TICK_SECONDS = 0.02
_TICKS_OF_SILENCE = 1500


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
        for tick in count(1):
            with suppress(BlockingIOError):
                fcntl.flock(lock, how | fcntl.LOCK_NB)
                return
            if tick == _TICKS_OF_SILENCE:
                logger.info("Waiting, so that a benchmark in this work folder can run alone")
            if self.stop.wait(_TICK_SECONDS):
                raise Stopped


@contextmanager
def at_work(workdir: Path, stop: Event) -> Iterator[Shift]:
    # Open for both, as NFS demands of a file that is locked in both ways.
    with (
        (workdir / "working.lock").open("a+b") as working,
        (workdir / "hush.lock").open("a+b") as hush,
    ):
        shift = Shift(working, hush, stop)
        shift.take(hush, fcntl.LOCK_EX)
        shift.take(working, fcntl.LOCK_SH)
        fcntl.flock(hush, fcntl.LOCK_UN)
        yield shift
