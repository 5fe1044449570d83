"""Reads history for Python programs, as `zoo_runner.History`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from report.analysis.diff import Diff
from report.analysis.standing import Entry
from report.errors import ReportError
from report.exports.frames import results_frame
from report.history import store
from report.history.comparison import against_predecessors, compare_runs, find_run
from zoo_checker.results import CaseId, Result, Run, RunHeader

if TYPE_CHECKING:
    import pandas as pd


class History:
    """A history folder. Each call reads it as it is then, and raises ReportError if it is damaged.

    `name` is that of a series, such as "cpu". A run is given as for the `diff` command.
    """

    def __init__(self, folder: str | os.PathLike[str] = "history") -> None:
        self.folder = Path(folder)

    def names(self) -> list[str]:
        """Returns the names of the series."""
        with self._reading() as history:
            return list(history.series())

    def runs(self, name: str | None = None) -> list[RunHeader]:
        """Returns the runs without their results, the oldest compiler first in each series."""
        with self._reading() as history:
            return [stored.header for stored in _runs_of(history, name)]

    def run(self, which: str | None = None, name: str | None = None) -> Run:
        """Returns a run with its results. By default, the latest of the series that ran last."""
        with self._reading() as history:
            run = find_run(history, which, name)
            return replace(run, results=tuple(run.results))

    def standing(self, name: str | None = None, at: str | None = None) -> dict[CaseId, Entry]:
        """Returns each case's latest verdict or skip, as of the run `at` or else the latest."""
        with self._reading() as history:
            return dict(against_predecessors(history, find_run(history, at, name)).standing)

    def diff(
        self, first: str | None = None, second: str | None = None, name: str | None = None
    ) -> Diff:
        """Returns what changed from one run to another, as the `diff` command does."""
        with self._reading() as history:
            return compare_runs(history, first, second, name).diff

    def table(self, name: str | None = None) -> "pd.DataFrame":
        """Returns a row for each result of each run."""
        with self._reading() as history:
            return results_frame(history.load(_runs_of(history, name)))

    def log(self, result: Result) -> str | None:
        """Returns the output of the tools, for a recorded result that did not pass."""
        return store.History(self.folder).text(result.log) if result.log else None

    @contextmanager
    def _reading(self) -> Iterator[store.History]:
        if not self.folder.is_dir():
            raise ReportError(f"there is no history folder {self.folder}")
        history = store.History(self.folder)
        yield history
        # An answer from the other files could hide a regression.
        if history.problems:
            raise ReportError("; ".join(history.problems.values()))


def _runs_of(history: store.History, name: str | None) -> list[store.StoredRun]:
    return [stored for runs in history.chosen_series(name).values() for stored in runs]
