"""Counts cases in the one way that the terminal, the pages and the badge all use."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter

from zoo_checker.results import Result, Status

_ending = attrgetter("status", "stage", "flaky")
# A bare result for each way in which some have ended, and how many did.
Endings = list[tuple[Result, int]]


@dataclass(frozen=True)
class Counts:
    """Each case is in one field only."""

    passed: int = 0
    # Compiled, and not run.
    compiled: int = 0
    failed: int = 0
    flaky: int = 0
    skipped: int = 0
    unchecked: int = 0

    @staticmethod
    def of(results: Iterable[Result]) -> "Counts":
        return Counts.of_endings(endings(results))

    @staticmethod
    def of_endings(ended: Endings) -> "Counts":
        found: Counter[str] = Counter()
        for result, count in ended:
            found[counted_as(result)] += count
        return Counts(**found)

    def share(self, *, compile_only: bool) -> tuple[int, int]:
        """Returns how many cases did all that their series asks, and how many were judged on it."""
        good = self.passed + (self.compiled if compile_only else 0)
        return good, good + self.failed


def endings(results: Iterable[Result]) -> Endings:
    return [
        (Result(case="", status=status, stage=stage, flaky=flaky), count)
        for (status, stage, flaky), count in Counter(map(_ending, results)).items()
    ]


def counted_as(result: Result) -> str:
    """Returns the name of the field of `Counts` that the result adds to."""
    if result.flaky:
        return "flaky"
    if result.is_unrun:
        return "compiled"
    return "unchecked" if result.status is Status.ERROR else result.status.value
