"""Searches for the fewest nodes of a failing model that fail alike."""

import logging
from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path
from threading import Lock

from zoo_checker.errors import SetupError
from zoo_checker.frontends.onnx.cutting import Cutter
from zoo_checker.results import Cause, Result, Stage, Status
from zoo_checker.triage.clues import Clues
from zoo_checker.triage.cuts import Cut as Cut
from zoo_checker.triage.cuts import Cuts
from zoo_checker.triage.cuts import is_the_same_failure as is_the_same_failure
from zoo_checker.triage.lab import Examined, Lab
from zoo_checker.triage.lookahead import Lookahead
from zoo_checker.triage.shrinking import Nodes, Shrinker

logger = logging.getLogger(__name__)

_BEFORE_RUN = (Stage.IMPORT, Stage.COMPILE)
# The others may come of the cuts that ran side by side.
_WORTH_KEEPING = (Cause.DIAGNOSTIC, Cause.CRASH, Cause.MISMATCH)


class Reduction:
    def __init__(
        self,
        lab: Lab,
        whole: Examined,
        on_better: Callable[[Path], None],
        jobs: int = 1,
        clues: Clues | None = None,
    ) -> None:
        """`on_better` is given the folder of each model that is the best so far."""
        self._lab = lab
        self._jobs = jobs
        self._lock = Lock()
        self._whole = whole
        self._on_better = on_better
        self._clues = clues or Clues(
            wrong_piece=whole.finding.wrong_piece if whole.finding else None
        )
        self._cuts: Cuts | None = None
        # For each failure that was met, the smallest cut that had it.
        self._met: dict[Hashable, Cut] = {}
        self.unchecked = 0
        self.compilations = 0
        # Whether the search for `best` ran to its end.
        self.is_least = False
        # None while nothing smaller than the whole model is known to fail.
        self.best: Cut | None = None
        # The failure that `look_past` found `best` behind.
        self.in_front: Cut | None = None

    @property
    def cutter(self) -> Cutter:
        assert self._cuts
        return self._cuts.cutter

    @property
    def has_begun(self) -> bool:
        return self.compilations > 0 or self.is_least

    @property
    def others(self) -> list[Cut]:
        """The failures that were met on the way, and are not the one that was searched for."""
        wanted = [self._whole.result, *([self.best.result] if self.best else [])]
        with self._lock:
            met = list(self._met.values())
        return [cut for cut in met if not any(is_the_same_failure(w, cut.result) for w in wanted)]

    def reduce(self) -> None:
        self.cut_to_wrong_piece()
        self._shrink(self.best.nodes if self.best else self.cutter.nodes, self._whole.result)

    def cut_to_wrong_piece(self) -> None:
        """Makes the nodes that the clues point to the best so far, if they fail alone too."""
        wanted = self._whole.result
        cuts = self._cuts = Cuts(self._lab, self._whole, is_strict=bool(self._clues.wrong_piece))
        if cuts.trouble and wanted.stage not in _BEFORE_RUN:
            raise SetupError(f"there are no values to feed cut edges with: {cuts.trouble}")
        if cuts.trouble:
            logger.warning("The smaller model will have no data: %s", cuts.trouble)
        for nodes in dict.fromkeys(self._clues.suspects(cuts.cutter)):
            if nodes and nodes != cuts.cutter.nodes:
                cut = self._check(nodes, only_compile=wanted.stage in _BEFORE_RUN)
                if self._took(cut, wanted):
                    return

    def look_past(self) -> bool:
        """After `reduce`. First what comes before the node, then all but the nodes of its kind."""
        front = self.best or Cut(self.cutter.nodes, self._whole.task, self._whole.result)
        culprit, operator = self.culprit(front), self.cutter.operator
        if culprit is None:
            return False
        before = tuple(node for node in self.cutter.nodes if node < culprit)
        others = tuple(n for n in self.cutter.nodes if operator(n) != operator(culprit))
        for nodes in dict.fromkeys(filter(None, (before, others))):
            cut = self._check(nodes, only_compile=False)
            if cut and cut.result.status is Status.FAILED:
                self.in_front = front
                self._take(cut)
                self._shrink(nodes, cut.result)
                return True
            if cut and cut.result.status is Status.ERROR:
                logger.warning("%d nodes could not be checked: %s", len(nodes), cut.result.message)
        return False

    def culprit(self, cut: Cut) -> int | None:
        """The node that was rejected, or whose output is wrong; else the last one."""
        mismatch = cut.result.mismatch
        for node in cut.nodes if mismatch else reversed(cut.nodes):
            if self.cutter.operator(node) == cut.result.rejected:
                return node
            if mismatch and mismatch.output in self.cutter.outputs(node):
                return node
        return cut.nodes[-1] if cut.nodes else None

    def _shrink(self, nodes: Nodes, wanted: Result) -> None:
        self.is_least = False
        self._search(nodes, wanted, fold=True)
        # The failure may be that the compiler does not fold them, and then an input does as well.
        if self.best and any(map(self.cutter.is_foreseeable, self.best.nodes)):
            self._search(self.best.nodes, wanted, fold=False)
        self.is_least = True

    def _search(self, nodes: Nodes, wanted: Result, *, fold: bool) -> None:
        def fails(candidate: Nodes) -> bool:
            return self._took(checks.ask(candidate), wanted)

        check = partial(self._check, only_compile=wanted.stage in _BEFORE_RUN, fold=fold)
        with Lookahead[Nodes, Cut | None](check, self._discard, self._jobs - 1) as checks:
            Shrinker(nodes, fails, checks.foresee).shrink()

    def _took(self, cut: Cut | None, wanted: Result) -> bool:
        if cut and is_the_same_failure(wanted, cut.result):
            self._take(cut)
            return True
        self._discard(cut)
        return False

    def _take(self, cut: Cut) -> None:
        earlier, self.best = self.best, cut
        self._discard(earlier)
        self._on_better(cut.task.case.path.parent)

    def _discard(self, cut: Cut | None) -> None:
        with self._lock:
            is_kept = any(cut is kept for kept in (self.in_front, *self._met.values()))
        if cut and not is_kept:
            cut.discard()

    def _check(self, nodes: Nodes, *, only_compile: bool, fold: bool = True) -> Cut | None:
        assert self._cuts
        if not (cut := self._cuts.check(nodes, only_compile=only_compile, fold=fold)):
            return None
        result = cut.result
        with self._lock:
            self.compilations += 1
            self.unchecked += result.status is Status.ERROR
            logger.info(
                "[%d] %d of %d nodes (%d to %d): %s",
                *(self.compilations, len(nodes), self.cutter.total, nodes[0], nodes[-1]),
                result.signature or result.message or "no failure",
            )
            if result.cause in _WORTH_KEEPING and not is_the_same_failure(
                self._whole.result, result
            ):
                key = result.mismatch.aspect if result.mismatch else result.signature
                self._met[key] = min(self._met.get(key, cut), cut, key=lambda one: len(one.nodes))
        return cut
