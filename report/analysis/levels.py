"""Follows the geometric mean of each figure over a suite whose cases and hosts change. Pure.

A case's level is the logarithm of its value, less an offset for the conditions that it was measured
in. Conditions get their offset when they are first met, such that the level stays where it was. So
neither a new case nor a new kind of host moves the mean, and a host that returns is held to itself.
"""

from array import array
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from math import log, nan

import numpy as np
from numpy.typing import NDArray

from report.analysis.figures import FIGURES, last_samples
from report.analysis.standing import Entry, Standing
from report.analysis.steps import timed_together
from zoo_checker.results import CaseId, Run, Status

Table = NDArray[np.float64]
_IS_PORTABLE = np.array([figure.is_portable for figure in FIGURES])


@dataclass(frozen=True)
class Shift:
    """What one run did to each of FIGURES, over the passing cases that have the figure."""

    # The sum of the changes in their levels.
    total: tuple[float, ...] = (0,) * len(FIGURES)
    cases: tuple[int, ...] = (0,) * len(FIGURES)


def ratios_to_the_first(shifts: Sequence[Shift]) -> Table:
    """By run and figure. NaN where no case has the figure."""
    totals, cases = np.array([s.total for s in shifts]), np.array([s.cases for s in shifts])
    ratios = np.exp(np.cumsum(totals / np.maximum(cases, 1), axis=0))
    return np.where(cases > 0, ratios, np.nan)


@dataclass
class _Rows:
    """A row of figures for each key. A new one is all NaN."""

    numbers: dict[Hashable, int] = field(default_factory=dict)
    # No array of numpy's, which the index does not take.
    _values: "array[float]" = field(default_factory=lambda: array("d"))

    @property
    def table(self) -> Table:
        """Can be written to. Rows cannot be added while it is held."""
        return np.frombuffer(self._values).reshape(-1, len(FIGURES))

    def rows_of(self, keys: Collection[Hashable]) -> NDArray[np.intp]:
        numbers = self.numbers
        try:
            return np.fromiter(map(numbers.__getitem__, keys), np.intp, len(keys))
        except KeyError:
            for key in keys:
                numbers.setdefault(key, len(numbers))
            self._values.extend([nan] * (len(numbers) * len(FIGURES) - len(self._values)))
            return self.rows_of(keys)


@dataclass
class Levels:
    """Takes a series' runs in order."""

    _levels: _Rows = field(default_factory=_Rows)
    _offsets: _Rows = field(default_factory=_Rows)
    _portable_offsets: _Rows = field(default_factory=_Rows)

    def add(self, run: Run, before: Standing, after: Standing) -> Shift:
        passed = Status.PASSED
        passing = {case: e for case, e in after.items() if e.recent and e.result.status is passed}
        # Not `entry.recent`, which may be from before this result.
        measured = [r for r in run.results if r.module_bytes is not None] if run.host else []
        cases = [r.case for r in measured if r.case in passing and r.is_verdict]
        moves = self._move(cases, before, passing) if cases else np.zeros((1, len(FIGURES)))
        rows = self._levels.rows_of(passing)
        counts = np.isfinite(self._levels.table[rows]).sum(axis=0)
        return Shift(tuple(np.nansum(moves, axis=0).tolist()), tuple(counts.tolist()))

    def _move(self, cases: list[CaseId], before: Standing, after: Standing) -> Table:
        entries = [after[case] for case in cases]
        samples = last_samples([entry.recent for entry in entries])
        values = np.log(np.where(samples["figures"] > 0, samples["figures"], np.nan))
        rows = self._levels.rows_of(cases)
        old = self._levels.table[rows]
        expected = np.nan_to_num(old)
        for row, entry in enumerate(entries):
            if entry.result.paired and (earlier := before.get(cases[row])):
                expected[row] += _paired_changes(earlier, entry)

        def levels_by(offsets: _Rows, *conditions: str) -> Table:
            columns = (rows, *(samples[name] for name in conditions))
            theirs = offsets.rows_of(list(zip(*map(np.ndarray.tolist, columns), strict=True)))
            known = offsets.table[theirs]
            offsets.table[theirs] = known = np.where(np.isnan(known), values - expected, known)
            return values - known

        portable = levels_by(self._portable_offsets, "portable_conditions")
        new = np.where(_IS_PORTABLE, portable, levels_by(self._offsets, "conditions", "load"))
        self._levels.table[rows] = np.where(np.isnan(new), old, new)
        return new - old


def _paired_changes(old: Entry, new: Entry) -> list[float]:
    """Only from the very build that `old` is of: an older one's pair would count changes twice."""
    paired, run = new.result.paired, old.verdict_run
    is_against_it = paired and run and paired.identity == run.toolchain.identity
    found = (timed_together(old, new, figure) if is_against_it else None for figure in FIGURES)
    return [log(one.ratio) if one and one.ratio and one.has_moved else 0 for one in found]
