"""Released names, for reading a share of a run's cases."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil
from zlib import crc32

from msgspec.structs import replace

from zoo_checker.results import CaseId, Run

WHOLE_UP_TO_BYTES = 2_500_000
_PART_BYTES = 1_000_000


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
