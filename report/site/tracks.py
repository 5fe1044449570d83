"""One case through the runs of one series, kept small: what repeats is stored once."""

from array import array
from dataclasses import dataclass, field

from report.changes import gist
from report.figures import FIGURES, Concern
from zoo_checker.results import Result, Status

_STRIP_LETTERS = {Status.PASSED: "p", Status.FAILED: "f", Status.SKIPPED: "s", Status.ERROR: "e"}
STRIP_LENGTH = 12
# Titles and units, by the keys of a result.
CHARTED = {
    **{f.key: (f.title, f.unit) for f in FIGURES if f.concern is Concern.PERFORMANCE},
    "max_abs_error": ("largest absolute error", ""),
}


@dataclass(slots=True)
class Stretch:
    """Successive results that say the same. No result means that the case was removed."""

    result: Result | None
    first: int
    last: int
    runs: int = 1


class Measurements:
    """A figure over time. Of equal values in a row, only the first and the last are kept."""

    __slots__ = ("runs", "values")

    def __init__(self) -> None:
        self.runs = array("I")
        self.values = array("d")

    def add(self, run: int, value: float) -> None:
        values = self.values
        if len(values) > 1 and values[-1] == value == values[-2]:
            self.runs[-1] = run
        else:
            self.runs.append(run)
            values.append(value)


@dataclass(slots=True)
class Track:
    stretches: list[Stretch] = field(default_factory=list)
    # By the keys of CHARTED, for those that the case has.
    measurements: dict[str, Measurements] = field(default_factory=dict)
    operators: tuple[str, ...] = ()
    # The run since which every verdict has been a pass.
    passing_since: int | None = None
    has_failed: bool = False
    _latest_gist: tuple[object, ...] = ()

    def add(self, run: int, result: Result) -> None:
        earlier_gist, self._latest_gist = self._latest_gist, gist(result)
        if earlier_gist == self._latest_gist:
            latest = self.stretches[-1]
            latest.result, latest.last = result, run
            latest.runs += 1
        else:
            self.stretches.append(Stretch(result, run, run))
            if result.is_failure:
                self.passing_since, self.has_failed = None, True
            elif result.is_verdict and self.passing_since is None:
                self.passing_since = run
        self.operators = result.operators or self.operators
        for key in CHARTED:
            if (value := getattr(result, key)) is not None:
                if key not in self.measurements:
                    self.measurements[key] = Measurements()
                self.measurements[key].add(run, value)

    def remove(self, run: int) -> None:
        self.stretches.append(Stretch(None, run, run))
        self.passing_since, self._latest_gist = None, ()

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
