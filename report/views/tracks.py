"""One case through the runs of one series, kept small: what repeats is stored once."""

from array import array
from dataclasses import dataclass, field
from itertools import pairwise
from math import nan
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from report.analysis.changes import fail_alike, have_one_gist
from report.analysis.figures import FIGURES, Concern
from zoo_checker.results import Blockers, Result, Status

_STRIP_LETTERS = {Status.PASSED: "p", Status.FAILED: "f", Status.SKIPPED: "s", Status.ERROR: "e"}
STRIP_LENGTH = 12
# Titles and units, by the keys of a result.
CHARTED = {
    **{f.key: (f.title, f.unit) for f in FIGURES if f.concern is Concern.PERFORMANCE},
    "max_abs_error": ("largest absolute error", ""),
}
_EXACT = {figure.key for figure in FIGURES if figure.ratio == 1}
# Any change of an exact figure is news, and must not be rounded away.
_DIGITS = np.array([7 if key in _EXACT else 3 for key in CHARTED])
_charted = attrgetter(*CHARTED)
_WIDTH = 1 + len(CHARTED)
_MOST_POINTS, _POINTS_IN_FULL = 200, 100

# Runs and values.
Line = tuple[list[int], list[float]]


@dataclass(slots=True)
class Stretch:
    """Successive results that say the same. No result means that the case was removed."""

    result: Result | None
    first: int
    last: int
    runs: int = 1


_decode_stretches = msgspec.json.Decoder(list[Stretch]).decode


@dataclass(slots=True)
class Track:
    stretches: list[Stretch] = field(default_factory=list)
    operators: tuple[str, ...] = ()
    source_arguments: tuple[str, ...] = ()
    # The last result with blockers, since a night may not get to every failing model.
    searched: Result | None = field(default=None, kw_only=True)
    # Released fields. The first is the run since which every verdict has been a pass.
    passing_since: int | None = None
    has_failed: bool = False
    # Row after row: a run, and a value or NaN for each of CHARTED.
    _measured: "array[float]" = field(default_factory=lambda: array("f"))

    def __getstate__(self) -> dict[str, Any]:
        """With the stretches as one document. Pickling each would slow every night more."""
        state = {name: getattr(self, name) for name in Track.__slots__}
        return state | {"stretches": msgspec.json.encode(self.stretches)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in (state | {"stretches": _decode_stretches(state["stretches"])}).items():
            setattr(self, name, value)

    def add(self, run: int, result: Result, like: Result | None = None) -> bool:
        """Returns whether it says something other than the last one. It says what `like` does."""
        self.operators = result.operators or self.operators
        if result.blockers:
            self.searched = result
        elif self.searched and result.is_verdict and not _fail_alike(self.searched, result):
            self.searched = None
        if result.module_bytes is not None:
            self._measured.fromlist([nan if v is None else v for v in (run, *_charted(result))])
            if len(self._measured) > _MOST_POINTS * _WIDTH:
                self._thin()
        latest = self.stretches[-1] if self.stretches else None
        if (
            latest
            and latest.result
            and (latest.result is like or have_one_gist(latest.result, result))
        ):
            latest.result, latest.last = result, run
            latest.runs += 1
            return False
        self.stretches.append(Stretch(result, run, run))
        if result.is_failure:
            self.passing_since, self.has_failed = None, True
        elif result.is_verdict and self.passing_since is None:
            self.passing_since = run
        return True

    def _thin(self) -> None:
        """Drops every other one of the older rows, so that ten years cost a page what one does."""
        table = np.asarray(self._measured).reshape(-1, _WIDTH)
        kept = np.concatenate([table[:-_POINTS_IN_FULL:2], table[-_POINTS_IN_FULL:]])
        self._measured = array("f", kept.tobytes())

    def lines(self) -> dict[str, Line]:
        """For each of CHARTED that was measured. Of equal values in a row, the first and last."""
        if not self._measured:
            return {}
        # All figures in one array, as numpy's cost here is by the call and not by the element.
        table = np.asarray(self._measured).reshape(-1, _WIDTH).T
        figures, rows = np.isfinite(table[1:]).nonzero()
        values = table[figures + 1, rows]
        repeats = (values[1:] == values[:-1]) & (figures[1:] == figures[:-1])
        is_shown = np.ones(len(values), bool)
        is_shown[1:-1] = ~(repeats[1:] & repeats[:-1])
        figures, runs = figures[is_shown], table[0, rows[is_shown]].astype(int).tolist()
        short = _rounded(values[is_shown], _DIGITS[figures]).tolist()
        spans = pairwise(figures.searchsorted(range(_WIDTH)).tolist())
        return {
            key: (runs[start:end], short[start:end])
            for key, (start, end) in zip(CHARTED, spans, strict=True)
            if start < end
        }

    # A released name.
    def line(self, key: str) -> Line:
        return self.lines().get(key, ([], []))

    def remove(self, run: int) -> None:
        self.stretches.append(Stretch(None, run, run))
        self.passing_since = None

    def come_back(self) -> None:
        """Undoes `remove`, for a case that is listed again but was not checked."""
        if self.latest is None:
            self.stretches.pop()

    @property
    def verdicts(self) -> list[tuple[Result, Stretch]]:
        """Its stretches of verdicts, oldest first."""
        return [(s.result, s) for s in self.stretches if s.result and s.result.is_verdict]

    @property
    def blockers(self) -> Blockers | None:
        """As they were last found, while the case has failed in the same way."""
        return self.searched.blockers if self.searched else None

    @property
    def latest(self) -> Result | None:
        return self.stretches[-1].result

    @property
    def strip(self) -> str:
        """A letter for each recent result, oldest first."""
        letters = ""
        for stretch in self.stretches[-STRIP_LENGTH:]:
            if result := stretch.result:
                letter = "k" if result.flaky else _STRIP_LETTERS[result.status]
                letters += letter * min(stretch.runs, STRIP_LENGTH)
        return letters[-STRIP_LENGTH:]


def _fail_alike(earlier: Result, later: Result) -> bool:
    return later.is_failure and fail_alike(earlier, later)


def _rounded(values: NDArray[np.float32], digits: NDArray[np.int_]) -> NDArray[np.float64]:
    """To so many significant digits."""
    exact = values.astype(float)
    places = (
        digits - 1 - np.floor(np.log10(np.abs(exact), out=np.zeros_like(exact), where=exact != 0))
    )
    # Only whole powers of ten are exact, and so give the short decimal.
    up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
    rounded: NDArray[np.float64] = np.round(exact * up / down) * down / up
    return rounded
