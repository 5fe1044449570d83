"""Finds a small set of nodes that still fails. It knows nothing of graphs.

The order: cut the tail by bisection, since the first node that goes wrong is the one to report;
cut the head; then drop ever smaller chunks. It stops when no single node can be dropped.
"""

from collections.abc import Callable, Iterable, Sequence

# In the order of the graph.
Nodes = tuple[int, ...]

# Most failures need only a few neighbours, and a short window is quick to compile.
_CONTEXT = 8


class Shrinker:
    def __init__(
        self,
        nodes: Sequence[int],
        fails: Callable[[Nodes], bool],
        foresee: Callable[[Iterable[Nodes]], None] = lambda _: None,
    ) -> None:
        """`best` is good at any moment, also after `fails` has raised.

        Before each question, `foresee` is told the likeliest next ones. They change no answer.
        """
        self._foresee = foresee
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

    def _try(self, nodes: Nodes, next_ones: Iterable[Nodes]) -> bool:
        if not nodes or nodes in self._passing:
            return False
        if nodes == self.best:
            return True
        self._foresee(n for n in next_ones if n and n != nodes and n not in self._passing)
        if not self._fails(nodes):
            self._passing.add(nodes)
            return False
        self.best = nodes
        return True

    def _cut_tail(self, context: int) -> None:
        nodes = self.best

        def window(sound: int, failing: int) -> Nodes:
            return nodes[max(0, sound - context) : (sound + failing) // 2]

        sound, failing = 0, len(nodes)
        while failing - sound > 1:
            middle = (sound + failing) // 2
            halves = ((middle, failing), (sound, middle))
            next_ones = [window(low, high) for low, high in halves if high - low > 1]
            if self._try(window(sound, failing), next_ones):
                failing = middle
            else:
                sound = middle

    def _cut_head(self) -> None:
        tails = [self.best[-(2**n) :] for n in range((len(self.best) - 1).bit_length())]
        for position, tail in enumerate(tails):
            if self._try(tail, tails[position + 1 :]):
                return

    def _drop_chunks(self) -> None:
        size = max(1, len(self.best) // 2)
        while True:
            before, start = self.best, 0
            while start < len(self.best):
                best = self.best
                cuts = (best[:n] + best[n + size :] for n in range(start, len(best), size))
                if not self._try(next(cuts), cuts):
                    start += size
            if size == 1 and self.best == before:
                return
            size = max(1, size // 2)
