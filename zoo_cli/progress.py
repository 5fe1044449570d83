"""Shows a run as it goes: a line for each case or step, and bars where there is a terminal."""

import logging
import sys
import time
from collections import Counter
from threading import Lock
from types import TracebackType
from typing import TYPE_CHECKING, Self

from report.analysis.counts import counted_as
from report.wording import outcome, printable
from zoo_checker.results import Result

if TYPE_CHECKING:
    from zoo_cli.bars import Bars

logger = logging.getLogger(__name__)

_MOST_CASES_TO_NAME, _STEPS, _LONGEST_SILENCE_SECONDS = 100, 20, 300


class RunProgress:
    def __init__(self, total: int) -> None:
        self._bars: Bars | None = None
        self._quarters: Counter[str] = Counter()
        self._lock = Lock()
        self._total = total
        self._done = 0
        self._results: Counter[str] = Counter()
        self._last_said = time.monotonic()

    def __enter__(self) -> Self:
        if sys.stderr and sys.stderr.isatty() and logger.isEnabledFor(logging.INFO):
            # Imported late: a nightly has no terminal, and rich is a tenth of our start.
            from zoo_cli.bars import Bars

            self._bars = Bars(self._total)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        if self._bars:
            self._bars.close()

    def downloading(self, name: str, done: int, size: int) -> None:
        label = printable(name.rpartition("/")[2])
        with self._lock:
            if self._bars:
                self._bars.downloading(name, label, done, size)
            elif done >= size:
                del self._quarters[name]
            else:
                shown, self._quarters[name] = self._quarters[name], 4 * done // size
                if self._quarters[name] > shown:
                    logger.info("%s: %d%% of %.1f MB", label, 25 * self._quarters[name], size / 1e6)

    def finished(self, result: Result) -> None:
        with self._lock:
            self._done += 1
            if self._bars:
                self._bars.finished_one()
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
            if is_long and not self._bars and self._is_due():
                counts = ", ".join(f"{n:,} {name}" for name, n in sorted(self._results.items()))
                logger.info("[%d/%d] so far: %s", self._done, self._total, counts)

    def _is_due(self) -> bool:
        """Whether a long run has come another step, or been silent for long."""
        is_step = self._done * _STEPS % self._total < _STEPS
        if is_due := is_step or time.monotonic() - self._last_said > _LONGEST_SILENCE_SECONDS:
            self._last_said = time.monotonic()
        return is_due
