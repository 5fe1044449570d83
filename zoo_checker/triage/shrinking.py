"""Finds a small set of nodes that still fails. It knows nothing of graphs.

The order: cut the tail by bisection, since the first node that goes wrong is the one to report;
cut the head; then drop ever smaller chunks. It stops when no single node can be dropped.
"""

from collections.abc import Callable, Sequence

# In the order of the graph.
Nodes = tuple[int, ...]

# Most failures need only a few neighbours, and a short window is quick to compile.
_CONTEXT = 8


class Shrinker:
    def __init__(self, nodes: Sequence[int], fails: Callable[[Nodes], bool]) -> None:
        """`best` is good at any moment, also after `fails` has raised."""
        self.best: Nodes = tuple(nodes)
        self._fails = fails
        self._passing: set[Nodes] = set()

    def shrink(self) -> None:
        self._cut_tail(_CONTEXT)
        self._cut_head()
        if len(self.best) > 2 * _CONTEXT:
            self._cut_tail(len(self.best))
            self._cut_head()
        self._drop_chunks()

    def _try(self, nodes: Nodes) -> bool:
        if not nodes or nodes in self._passing:
            return False
        if nodes == self.best:
            return True
        if not self._fails(nodes):
            self._passing.add(nodes)
            return False
        self.best = nodes
        return True

    def _cut_tail(self, context: int) -> None:
        nodes = self.best
        sound, failing = 0, len(nodes)
        while failing - sound > 1:
            middle = (sound + failing) // 2
            if self._try(nodes[max(0, sound - context) : middle]):
                failing = middle
            else:
                sound = middle

    def _cut_head(self) -> None:
        nodes, length = self.best, 1
        while length < len(nodes) and not self._try(nodes[-length:]):
            length *= 2

    def _drop_chunks(self) -> None:
        size = max(1, len(self.best) // 2)
        while True:
            before, start = self.best, 0
            while start < len(self.best):
                if not self._try(self.best[:start] + self.best[start + size :]):
                    start += size
            if size == 1 and self.best == before:
                return
            size = max(1, size // 2)
