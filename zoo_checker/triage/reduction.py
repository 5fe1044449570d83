"""Cuts a failing model down, feeding the cut edges with the values that the reference had there."""

import logging
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import Lock

from msgspec import structs

from zoo_checker.config.settings import DefaultTolerance
from zoo_checker.errors import NotChecked, SetupError
from zoo_checker.execution.task import Task
from zoo_checker.frontends.onnx.cutting import Cutter
from zoo_checker.frontends.onnx.importing import MODEL_FILE, PROTOBUF_LIMIT_BYTES
from zoo_checker.frontends.onnx.model import Graph
from zoo_checker.frontends.onnx.tracing import trace
from zoo_checker.results import Result, Stage, Status, are_one_cause
from zoo_checker.sources.case import Case
from zoo_checker.triage.lab import Examined, Lab
from zoo_checker.triage.lookahead import Lookahead
from zoo_checker.triage.shrinking import Nodes, Shrinker
from zoo_checker.verification.rounding import PIECE_RTOL
from zoo_checker.verification.tensors import DataSet

logger = logging.getLogger(__name__)

_BEFORE_RUN = (Stage.IMPORT, Stage.COMPILE)


def is_the_same_failure(wanted: Result, found: Result) -> bool:
    """The same signature; for a wrong answer, whose signature lists operators, the same aspect."""
    if found.status is not Status.FAILED or (found.stage, found.cause) != (
        wanted.stage,
        wanted.cause,
    ):
        return False
    if wanted.mismatch and found.mismatch:
        return wanted.mismatch.aspect == found.mismatch.aspect
    return are_one_cause(wanted.signature, found.signature)


@dataclass(frozen=True)
class Cut:
    nodes: Nodes
    task: Task
    result: Result


class Reduction:
    def __init__(
        self, lab: Lab, whole: Examined, on_better: Callable[[Path], None], jobs: int = 1
    ) -> None:
        """`on_better` is given the folder of each model that is the best so far."""
        self._lab = lab
        self._jobs = jobs
        self._lock = Lock()
        self._whole = whole
        self._on_better = on_better
        self._cutter: Cutter | None = None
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
        assert self._cutter
        return self._cutter

    @property
    def has_begun(self) -> bool:
        return self.compilations > 0 or self.is_least

    def reduce(self) -> None:
        self.cut_to_wrong_piece()
        self._shrink(self.best.nodes if self.best else self.cutter.nodes, self._whole.result)

    def cut_to_wrong_piece(self) -> None:
        """Makes the piece that the verdict names the best so far, if it fails alone too."""
        self._trace()
        finding = self._whole.finding
        if finding and finding.wrong_piece:
            nodes = tuple(sorted(set(self.cutter.nodes).intersection(finding.wrong_piece.nodes)))
            cut = self._check(nodes, only_compile=False)
            if cut and is_the_same_failure(self._whole.result, cut.result):
                self._take(cut)

    def _trace(self) -> None:
        whole, lab = self._whole, self._lab
        model, bench = whole.prepared.model, replace(whole.bench, stop=lab.stop)
        if not isinstance(model, Graph) or model.size >= PROTOBUF_LIMIT_BYTES:
            raise SetupError("only an ONNX model of less than 2 GiB can be reduced")
        traced = trace(model, _data_set(whole), lab.new_folder(), bench)
        if traced.trouble and whole.result.stage not in _BEFORE_RUN:
            raise SetupError(f"there are no values to feed cut edges with: {traced.trouble}")
        if traced.trouble:
            logger.warning("The smaller model will have no data: %s", traced.trouble)
        self._cutter = Cutter(model.path, traced)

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
            cut = checks.ask(candidate)
            if cut and is_the_same_failure(wanted, cut.result):
                self._take(cut)
                return True
            _discard(cut)
            return False

        check = partial(self._check, only_compile=wanted.stage in _BEFORE_RUN, fold=fold)
        with Lookahead[Nodes, Cut | None](check, _discard, self._jobs - 1) as checks:
            Shrinker(nodes, fails, checks.foresee).shrink()

    def _take(self, cut: Cut) -> None:
        if self.best and self.best is not self.in_front:
            shutil.rmtree(self.best.task.case.path.parent)
        self.best = cut
        self._on_better(cut.task.case.path.parent)

    def _check(self, nodes: Nodes, *, only_compile: bool, fold: bool = True) -> Cut | None:
        """None if the graph cannot be cut there."""
        folder, whole = self._lab.new_folder(), self._whole.task
        with self._lock:
            noise = self.cutter.write(nodes, folder, fold=fold)
        if noise is None:
            return None
        tolerance = self._whole.prepared.model.tolerance or whole.case.tolerance
        if self._whole.finding and self._whole.finding.wrong_piece:
            # The fault was found by a piece's tolerance, and may be within a model's.
            tolerance = DefaultTolerance(rtol=PIECE_RTOL)
        path, timeout = str(folder / MODEL_FILE), whole.case.timeout
        case = Case(
            whole.case.id, path, tolerance=tolerance, timeout=timeout, vetted=True, noise=noise
        )
        task = replace(whole, case=case)
        target = structs.replace(task.target, device=None) if only_compile else task.target
        examined = self._lab.examine(replace(task, target=target), self._whole.tools)
        examined.discard()
        result = examined.result
        with self._lock:
            self.compilations += 1
            self.unchecked += result.status is Status.ERROR
        logger.info(
            "[%d] %d of %d nodes (%d to %d): %s",
            *(self.compilations, len(nodes), len(self.cutter.nodes), nodes[0], nodes[-1]),
            result.signature or result.message or "no failure",
        )
        return Cut(nodes, task, result)


def _discard(cut: Cut | None) -> None:
    if cut:
        shutil.rmtree(cut.task.case.path.parent)


def _data_set(whole: Examined) -> DataSet | None:
    """The one that failed, else the first."""
    result = whole.result
    failed = (
        result.mismatch.data_set if result.mismatch else whole.prepared.verification.last_data_set
    )
    try:
        data_sets = whole.prepared.data.data_sets(whole.bench, with_outputs=False)
        return next(found for found in data_sets if failed in (None, found.name))
    except NotChecked:
        return None
