"""Shows a run as it goes: a line for each case or step, and bars where there is a terminal."""

import logging
import time
from collections import Counter
from threading import Lock
from types import TracebackType
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from report.analysis.counts import counted_as
from report.wording import outcome, printable
from zoo_checker.results import Result

logger = logging.getLogger(__name__)

_MOST_CASES_TO_NAME, _STEPS, _LONGEST_SILENCE_SECONDS = 100, 20, 300


class RunProgress:
    def __init__(self, total: int) -> None:
        console = Console(stderr=True)
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.percentage:>3.0f}%"),
            TimeElapsedColumn(),
            console=console,
            transient=True,
            disable=not (console.is_terminal and logger.isEnabledFor(logging.INFO)),
        )
        self._cases = self._bars.add_task("Checking", total=total)
        self._downloads: dict[str, tuple[TaskID, int]] = {}
        self._lock = Lock()
        self._total = total
        self._done = 0
        self._results: Counter[str] = Counter()
        self._last_said = time.monotonic()

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self._bars.stop()

    def downloading(self, name: str, done: int, size: int) -> None:
        label = printable(name.rpartition("/")[2])
        with self._lock:
            if done >= size:
                if name in self._downloads:
                    self._bars.remove_task(self._downloads.pop(name)[0])
                return
            task, shown = self._downloads.get(name) or (self._bars.add_task(label, total=size), 0)
            quarters = 4 * done // size
            if quarters > shown and self._bars.disable:
                logger.info("%s: %d%% of %.1f MB", label, 25 * quarters, size / 1e6)
            self._bars.update(task, completed=done)
            self._downloads[name] = task, quarters

    def finished(self, result: Result) -> None:
        with self._lock:
            self._done += 1
            self._bars.advance(self._cases)
            seconds = sum(result.seconds.values())
            self._results[counted_as(result)] += 1
            is_long = self._total > _MOST_CASES_TO_NAME
            logger.log(
                logging.DEBUG if is_long else logging.INFO,
                "[%d/%d] %s: %s (%.1f s)",
                self._done,
                self._total,
                result.case,
                outcome(result),
                seconds,
            )
            if is_long and self._bars.disable and self._is_due():
                counts = ", ".join(f"{n:,} {name}" for name, n in sorted(self._results.items()))
                logger.info("[%d/%d] so far: %s", self._done, self._total, counts)

    def _is_due(self) -> bool:
        """Whether a long run has come another step, or been silent for long."""
        is_step = self._done * _STEPS % self._total < _STEPS
        if is_due := is_step or time.monotonic() - self._last_said > _LONGEST_SILENCE_SECONDS:
            self._last_said = time.monotonic()
        return is_due
