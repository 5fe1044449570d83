"""Times programs that have the machine by turns, the others suspended meanwhile.

A shared machine's speed moves by a third within minutes. Programs that run one after another meet
different machines; programs that take short turns meet the same one.
"""

import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

_TURN_SECONDS = 2.0

Process = subprocess.Popen[bytes]


@dataclass
class Contender:
    name: str
    start: Callable[[], Process]
    # Sees each process that has ended, before the next one starts.
    finish: Callable[[Process], None]
    # More for a slow program spare the others many laps.
    turns_in_a_row: int = 1
    # The seconds that each took.
    laps: list[float] = field(default_factory=list)
    _process: Process | None = None
    _suspended: list[psutil.Process] = field(default_factory=list)
    _seconds: float = 0

    def take_turn(self) -> None:
        process = self._process = self._process or self.start()
        started = time.monotonic()
        _tell(self._suspended, psutil.Process.resume)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_TURN_SECONDS * self.turns_in_a_row)
        has_ended = process.returncode is not None
        self._suspended = [] if has_ended else _suspend_tree(psutil.Process(process.pid))
        self._seconds += time.monotonic() - started
        if has_ended:
            self.laps.append(self._seconds)
            self._process, self._seconds = None, 0
            self.finish(process)

    def give_up(self) -> None:
        if self._process:
            _tell(_suspend_tree(psutil.Process(self._process.pid)), psutil.Process.kill)
            self._process.wait()


def race(contenders: Sequence[Contender], laps: int) -> None:
    """The quick ones start over until the slowest has done its laps."""
    try:
        while any(len(contender.laps) < laps for contender in contenders):
            for contender in contenders:
                contender.take_turn()
    finally:
        for contender in contenders:
            contender.give_up()


def _suspend_tree(root: psutil.Process) -> list[psutil.Process]:
    """Looks again and again, since one that still runs may start another."""
    suspended, running = [], [root]
    while running:
        _tell(running, psutil.Process.suspend)
        suspended += running
        running = [child for child in root.children(recursive=True) if child not in suspended]
    return suspended


def _tell(processes: Sequence[psutil.Process], signal: Callable[[psutil.Process], None]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            signal(process)
