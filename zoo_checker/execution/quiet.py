"""Lets one case have the machine to itself, among all runs that share a work folder.

Cases at work share the lock `working`. One that wants quiet first shares `hush`, which keeps new
cases from starting, and then takes `working` for itself.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from threading import Event
from typing import IO

from zoo_checker.errors import Stopped
from zoo_checker.locking import EXCLUSIVE, SHARED, try_lock, unlock

logger = logging.getLogger(__name__)

_TICK_SECONDS = 0.02
_TICKS_OF_SILENCE = 1500


@dataclass(frozen=True)
class MachineLock:
    """One case's share of the machine."""

    working: IO[bytes]
    hush: IO[bytes]
    stop: Event

    def await_quiet(self) -> None:
        """Waits until no other case is running. None starts until this one ends."""
        self.take(self.hush, SHARED)
        unlock(self.working)
        self.take(self.working, EXCLUSIVE)

    def take(self, lock: IO[bytes], how: int) -> None:
        # By polling, since a thread that waits in flock could not be stopped.
        for tick in count(1):
            if try_lock(lock, how):
                return
            if tick == _TICKS_OF_SILENCE:
                logger.info("Waiting, so that a benchmark in this work folder can run alone")
            if self.stop.wait(_TICK_SECONDS):
                raise Stopped


@contextmanager
def at_work(workdir: Path, stop: Event) -> Iterator[MachineLock]:
    # Someone may have cleared it during the run.
    workdir.mkdir(parents=True, exist_ok=True)
    # Open for both, as NFS demands of a file that is locked in both ways.
    with (
        (workdir / "working.lock").open("a+b") as working,
        (workdir / "hush.lock").open("a+b") as hush,
    ):
        machine = MachineLock(working, hush, stop)
        machine.take(hush, EXCLUSIVE)
        machine.take(working, SHARED)
        unlock(hush)
        yield machine


# A released name.
Shift = MachineLock
