"""States of a fold over a series' runs, kept in the index under the content of those runs.

A run that is added, pruned, replaced or put in between changes the name of every later state, so a
state that is found is always right.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from report.history.index import Index, fingerprint


def chain_of(digests: Sequence[str]) -> list[str]:
    """Returns for each run a name for it and all runs before it."""
    return list(accumulate(digests, fingerprint, initial=""))[1:]


class Checkpoints:
    def __init__(self, index: Index, kind: str, series: str, digests: Sequence[str]) -> None:
        """`digests` are those of the series' run files, in order."""
        self._index = index
        self._prefix = f"{kind}-{fingerprint(series)[:8]}-"
        self._names = [f"{self._prefix}{link}" for link in chain_of(digests)]

    def latest(self, most_runs: int) -> tuple[int, Any]:
        """Returns how many runs the best state covers, and that state. 0 and None without one."""
        present = set(self._index.names(self._prefix))
        for count in range(most_runs, 0, -1):
            name = self._names[count - 1]
            if name in present and (state := self._index.get(name)) is not None:
                return count, state
        return 0, None

    def save(self, count: int, state: object) -> None:
        self._index.put(self._names[count - 1], state)

    def keep_only(self, counts: Sequence[int]) -> None:
        wanted = {self._names[count - 1] for count in counts if count > 0}
        self._index.discard(set(self._index.names(self._prefix)) - wanted)
