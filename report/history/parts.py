"""Each case has a history of its own, so a large suite's can be gone through in parts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil
from zlib import crc32

from msgspec.structs import replace

from zoo_checker.results import CaseId, Run

# Of a run's file. Each part reads every run again, and has no index, so the usual suites
# stay in one piece.
WHOLE_UP_TO_BYTES = 6_000_000
_RECENT_RUNS = 7
_PART_BYTES = 1_000_000
_MOST_CASES_IN_MEMORY = 8000


@dataclass(frozen=True)
class Part:
    index: int
    count: int

    def has(self, case: CaseId) -> bool:
        return crc32(case.encode()) % self.count == self.index

    def of(self, run: Run) -> Run:
        """As if its sources had no other cases."""
        if self.count == 1:
            return run
        sources = (replace(s, listing=tuple(filter(self.has, s.listing))) for s in run.sources)
        results = [result for result in run.results if self.has(result.case)]
        return replace(run, sources=tuple(sources), results=results)


WHOLE = Part(0, 1)


def parts_for(file_sizes: Iterable[int]) -> list[Part]:
    largest = max(file_sizes, default=0)
    count = 1 if largest <= WHOLE_UP_TO_BYTES else ceil(largest / _PART_BYTES)
    return [Part(index, count) for index in range(count)]


def parts_of_series(file_sizes: Sequence[int]) -> list[Part]:
    """Goes by the newest runs, so that one large run does not slow a series down for good."""
    return parts_for(file_sizes[-_RECENT_RUNS:])


def is_large(run: Run) -> bool:
    """Whether what is kept for each of its cases had better wait on disk."""
    return len(run.results) > _MOST_CASES_IN_MEMORY
