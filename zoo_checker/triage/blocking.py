"""Finds all that keeps a model from passing, by checking each of its distinct nodes alone."""

import logging
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from enum import Enum, IntEnum, auto
from itertools import islice

from msgspec.structs import replace

from zoo_checker.errors import Stopped
from zoo_checker.results import Blocker, Blockers, Cause, Result, Stage, Status
from zoo_checker.toolchain.signatures import mismatch_signature
from zoo_checker.triage.clues import gather_clues
from zoo_checker.triage.cuts import ONLY_ONNX, Cuts, can_be_cut, is_the_same_failure
from zoo_checker.triage.lab import Examined, Lab
from zoo_checker.triage.shrinking import Nodes
from zoo_checker.triage.small_forms import dumped_dispatches

logger = logging.getLogger(__name__)

# A node keeps so many of the nodes that compute its operands from weights and shapes.
_MOST_FEEDERS = 40
# A failure is dismissed if it does not come behind so many of the nodes before it.
_CONTEXT = 12
# The others may come of the nodes that were checked side by side.
_SURE_CAUSES = (Cause.DIAGNOSTIC, Cause.CRASH, Cause.MISMATCH)


class Progress(IntEnum):
    """How far IREE got with a model."""

    IMPORT = auto()
    LOWERING = auto()
    CODE_GENERATION = auto()
    RUN = auto()
    VERIFY = auto()

    @staticmethod
    def of(examined: Examined) -> "Progress":
        stage = examined.result.stage
        if stage is Stage.COMPILE:
            return Progress.CODE_GENERATION if dumped_dispatches(examined) else Progress.LOWERING
        return {Stage.RUN: Progress.RUN, Stage.VERIFY: Progress.VERIFY}.get(
            stage or Stage.IMPORT, Progress.IMPORT
        )


class NoFailure(Enum):
    WORKS = auto()
    UNCHECKED = auto()


Failure = tuple[Result, Progress]
Finding = Failure | NoFailure


class BlockerSearch:
    """For the cases of one build, one after the other. Equal nodes are compiled once."""

    def __init__(self, lab: Lab, jobs: int) -> None:
        self.lab, self.jobs = lab, jobs
        self.known: dict[Hashable, Finding] = {}

    def find(self, whole: Examined) -> Blockers:
        """`whole` has dumped its dispatches. Once the lab stops, the other nodes stay unchecked."""
        result = whole.result
        if not result.is_failure or result.reference_suspect:
            return Blockers()
        if not can_be_cut(whole):
            return Blockers(together=_own_failure(self.lab, whole), limit=ONLY_ONNX)
        with closing(Cuts(self.lab, whole)) as cuts:
            return _Model(self, whole, cuts).blockers()


class _Model:
    def __init__(self, search: BlockerSearch, whole: Examined, cuts: Cuts) -> None:
        self._search, self._whole, self._cuts, self._cutter = search, whole, cuts, cuts.cutter
        self._only_compile = bool(cuts.trouble) or not whole.task.target.device
        # By the first of each kind, which stands for the others.
        self._alike = {nodes[0]: nodes for nodes in self._by_kind().values()}
        self._firsts = frozenset(self._alike)
        self._found: dict[int, Finding] = {}

    def _by_kind(self) -> dict[Hashable, list[int]]:
        kinds = defaultdict(list)
        for node in self._cutter.nodes:
            kinds[self._cutter.kind(node)].append(node)
        return kinds

    def blockers(self) -> Blockers:
        whole, together = self._whole, None
        with suppress(Stopped):
            self._check_each_kind()
        failures = self._failures()
        if not any(is_the_same_failure(whole.result, failure) for failure in failures.values()):
            together = _own_failure(self._search.lab, whole)
        by_cause: dict[tuple[str, str], list[int]] = defaultdict(list)
        for node, failure in failures.items():
            by_cause[self._cutter.operator(node), failure.signature or ""] += self._alike[node]
        alone = (
            Blocker(
                operator=operator,
                signature=signature,
                nodes=tuple(map(self._cutter.name, sorted(nodes))),
                count=len(nodes),
            )
            for (operator, signature), nodes in by_cause.items()
        )
        findings = [self._found.get(node, NoFailure.UNCHECKED) for node in self._alike]
        trouble = self._cuts.trouble if whole.task.target.device else None
        return Blockers(
            alone=tuple(alone),
            together=together,
            distinct=len(self._alike),
            unchecked=findings.count(NoFailure.UNCHECKED),
            limit=trouble and f"the nodes were compiled and not run: {trouble}",
        )

    def _failures(self) -> dict[int, Result]:
        """Leaves out a failure in a phase that the whole model got through."""
        reached, found = Progress.of(self._whole), sorted(self._found.items())
        return {n: one[0] for n, one in found if isinstance(one, tuple) and one[1] >= reached}

    def _key(self, node: int) -> Hashable:
        task = self._whole.task
        return self._cutter.kind(node), task.own_flags, self._only_compile

    def _check_each_kind(self) -> None:
        whole, known = self._whole, self._search.known
        if len(self._cutter.nodes) == 1:
            self._found[self._cutter.nodes[0]] = whole.result, Progress.of(whole)
            return
        self._found = {n: known[self._key(n)] for n in self._alike if self._key(n) in known}
        new = [node for node in self._alike if node not in self._found]
        logger.info(
            "%s: %d of its %d nodes are distinct, and %d of those are new",
            *(whole.result.case, len(self._alike), len(self._cutter.nodes), len(new)),
        )
        # A failure counts only after a second look, which needs to know what else fails.
        doubted: dict[int, Failure] = {}

        def look(node: int) -> None:
            found = self._check(node, self._feeders(node, ()))
            if isinstance(found, tuple):
                doubted[node] = found
                return
            self._found[node] = found
            # With another model's values, it may well be checked.
            if found is NoFailure.WORKS:
                known[self._key(node)] = found

        def look_again(node: int) -> None:
            found = self._found[node] = self._confirmed(node, doubted[node], failing)
            if isinstance(found, tuple):
                known[self._key(node)] = found
                logger.info("Node %d fails: %s", node, found[0].signature)

        self._side_by_side(look, new)
        firsts = [*doubted, *(n for n, found in self._found.items() if isinstance(found, tuple))]
        failing = [node for first in firsts for node in self._alike[first]]
        self._side_by_side(look_again, sorted(doubted))

    def _side_by_side(self, work: Callable[[int], None], nodes: Sequence[int]) -> None:
        with ThreadPoolExecutor(self._search.jobs) as threads:
            try:
                list(threads.map(work, nodes))
            except BaseException:
                self._search.lab.stop.set()
                raise

    def _feeders(self, node: int, avoiding: Sequence[int]) -> Nodes:
        found = self._cutter.ancestors([node], foreseeable=True, avoiding=avoiding)
        return tuple(islice(found, _MOST_FEEDERS))

    def _confirmed(self, node: int, first: Failure, failing: Sequence[int]) -> Finding:
        """Rules out a flake, a feeder's fault, and that the node needs what comes before it."""
        feeders = self._feeders(node, failing)
        is_settled = first[0].cause is Cause.DIAGNOSTIC and feeders == self._feeders(node, ())
        found = first if is_settled else self._check(node, feeders)
        if isinstance(found, tuple) and found[0].mismatch and self._blames_a_feeder(node, feeders):
            return NoFailure.WORKS
        if not isinstance(found, tuple) or is_the_same_failure(self._whole.result, found[0]):
            return found
        before = islice(self._cutter.ancestors([node], avoiding=failing), _CONTEXT)
        context = tuple({*feeders, *before})
        is_dismissed = context[len(feeders) :] and self._check(node, context) is NoFailure.WORKS
        return NoFailure.WORKS if is_dismissed else found

    def _blames_a_feeder(self, node: int, feeders: Nodes) -> bool:
        """Checks and notes those feeders that others stood for, as they may differ in size."""
        others = [feeder for feeder in feeders if feeder not in self._firsts]
        if not others or self._check(node, ()) is not NoFailure.WORKS:
            return False
        for feeder in sorted(others):
            if isinstance(found := self._check(feeder, ()), tuple):
                self._alike[feeder], self._found[feeder] = [feeder], found
                return True
        return False

    def _check(self, node: int, others: Nodes) -> Finding:
        found = self._check_cut(node, others, only_compile=self._only_compile)
        user = self._cutter.user_of_untyped(node)
        if found is not NoFailure.WORKS or user is None:
            return found
        # A model's output must have a type, so only an inner edge can lack one as in the model.
        inside = self._check_cut(user, (node, *others), only_compile=True)
        is_its_own = isinstance(inside, tuple) and inside[0].rejected == self._cutter.operator(node)
        return inside if is_its_own else found

    def _check_cut(self, node: int, others: Nodes, *, only_compile: bool) -> Finding:
        nodes = tuple(sorted([node, *others]))
        cut = self._cuts.check(nodes, only_compile=only_compile, shown=(node,))
        if not (cut and cut.examined):
            return NoFailure.UNCHECKED
        try:
            result = cut.result
            if result.status is Status.PASSED or result.reference_suspect:
                return NoFailure.WORKS
            is_sure = result.cause in (*_SURE_CAUSES, self._whole.result.cause)
            if not (result.is_failure and is_sure and cut.is_sound(self._search.lab)):
                operator = self._cutter.operator(node)
                logger.debug("Node %d, %s, is unchecked: %s", node, operator, result.message)
                return NoFailure.UNCHECKED
            if mismatch := result.mismatch:
                signature = mismatch_signature(mismatch.aspect, "", [self._cutter.operator(node)])
                result = replace(result, signature=signature)
            return result, Progress.of(cut.examined)
        finally:
            cut.discard()


def _own_failure(lab: Lab, whole: Examined) -> Blocker:
    """Returns the model's failure, with the dispatch or the layer that it points to."""
    signature = whole.result.signature or ""
    try:
        clues = gather_clues(lab, whole)
    except Stopped:
        return Blocker(operator=whole.result.rejected, signature=signature, nodes=(), count=0)
    return Blocker(
        operator=clues.origins[-1].operator if clues.origins else whole.result.rejected,
        signature=signature,
        nodes=tuple(origin.name for origin in clues.origins),
        count=len(clues.origins),
        dispatch=clues.dispatch.name if clues.dispatch else None,
    )
