"""States of a fold over a series' runs, kept in the index under the content of those runs.

A run that is added, pruned, replaced or put in between changes the name of every later state, so a
state that is found is always right.
"""

import itertools
from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Any

from report.history.index import Index, Item, fingerprint


def chain_of(digests: Iterable[str]) -> list[str]:
    """Returns for each run a name for it and all runs before it."""
    return list(itertools.accumulate(digests, lambda link, next_one: _hashed(link + next_one)))


def _hashed(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:24]


class Checkpoints:
    def __init__(self, index: Index, kind: str, series: str, chain: Sequence[str]) -> None:
        self.index = index
        self.chain = chain
        self.prefix = f"{kind}-{fingerprint(series)[:8]}"

    def latest(self) -> tuple[int, Any]:
        """Returns how many runs the best state covers, and that state. 0 and None without one."""
        present = set(self.index.names(f"{self.prefix}-"))
        for count in range(len(self.chain), 0, -1):
            name = self._name(count)
            if name in present and (state := self.index.get(name)) is not None:
                return count, state
        return 0, None

    def save(self, state: object, beside: Iterable[Item] = ()) -> None:
        """Saves the state after the whole chain, and with it the items that it refers to."""
        self.index.put_all(itertools.chain(beside, [(self._name(len(self.chain)), "", state)]))

    def keep_only(self, counts: Iterable[int]) -> None:
        wanted = {self._name(count) for count in counts if count > 0}
        self.index.discard(set(self.index.names(f"{self.prefix}-")) - wanted)

    def _name(self, count: int) -> str:
        return f"{self.prefix}-{self.chain[count - 1]}"
