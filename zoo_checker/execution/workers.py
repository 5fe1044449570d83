"""Checks cases side by side.

On threads: the work is in child processes anyway, and joblib's process workers would outlive a
killed runner.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from threading import Condition, Event

from joblib import Parallel, delayed

from zoo_checker.errors import Stopped
from zoo_checker.processes.warm import WarmCommand
from zoo_checker.results import CaseId
from zoo_checker.sources.case import Case
from zoo_checker.toolchain.locate import IMPORT_ENTRY_POINT, Tools

# Long enough to kill children; a thread stuck on the network has none, and is left behind.
_GRACE_SECONDS = 3
_GUESSED_BYTES_PER_SECOND = 20_000


def longest_first(cases: Sequence[Case], known_seconds: Mapping[CaseId, float]) -> list[Case]:
    def expected_seconds(case: Case) -> float:
        return known_seconds.get(case.id, case.size / _GUESSED_BYTES_PER_SECOND)

    return sorted(cases, key=expected_seconds, reverse=True)


class Workers:
    def __init__(self, tools: Tools, jobs: int, stop: Event) -> None:
        self._python = tools.importer_python
        self._jobs = jobs
        self._stop = stop
        self._changed = Condition()
        self._idle: list[WarmCommand] = []
        self._busy = 0

    def run(self, cases: Sequence[Case], check: Callable[[Case, WarmCommand | None], None]) -> None:
        """When this returns or raises, no child process is left."""

        def task(case: Case) -> None:
            try:
                with self._importer() as importer:
                    check(case, importer)
            except Stopped:
                return

        jobs = max(1, min(self._jobs, len(cases)))
        try:
            Parallel(n_jobs=jobs, backend="threading", batch_size=1)(map(delayed(task), cases))
        finally:
            self._stop.set()
            with self._changed:
                self._changed.wait_for(lambda: not self._busy, _GRACE_SECONDS)
                for importer in self._idle:
                    importer.close()

    @contextmanager
    def _importer(self) -> Iterator[WarmCommand | None]:
        with self._changed:
            if self._stop.is_set():
                raise Stopped
            self._busy += 1
            importer = self._idle.pop() if self._idle else self._new_importer()
        try:
            yield importer
        finally:
            with self._changed:
                self._busy -= 1
                self._idle += [importer] if importer else []
                self._changed.notify_all()

    def _new_importer(self) -> WarmCommand | None:
        return WarmCommand(self._python, IMPORT_ENTRY_POINT, self._stop) if self._python else None
