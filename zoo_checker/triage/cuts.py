"""Checks parts of a failing model, whose cut edges get the values that the reference had there."""

import shutil
from dataclasses import dataclass, replace
from threading import Lock

from msgspec import structs

from zoo_checker.config.settings import DefaultTolerance
from zoo_checker.errors import NotChecked, SetupError
from zoo_checker.execution.task import Task
from zoo_checker.frontends.onnx.cutting import Cutter
from zoo_checker.frontends.onnx.importing import MODEL_FILE, PROTOBUF_LIMIT_BYTES
from zoo_checker.frontends.onnx.model import Graph
from zoo_checker.frontends.onnx.tracing import trace
from zoo_checker.results import Result, Status, are_one_cause
from zoo_checker.sources.case import Case
from zoo_checker.triage.lab import Examined, Lab
from zoo_checker.triage.shrinking import Nodes
from zoo_checker.verification.rounding import PIECE_RTOL
from zoo_checker.verification.tensors import DataSet

ONLY_ONNX = "only an ONNX model of less than 2 GiB can be cut into nodes"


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


def can_be_cut(whole: Examined) -> bool:
    model = whole.prepared.model
    return isinstance(model, Graph) and model.size < PROTOBUF_LIMIT_BYTES


@dataclass(frozen=True)
class Cut:
    nodes: Nodes
    task: Task
    result: Result
    examined: Examined | None = None

    def is_sound(self, lab: Lab) -> bool:
        """Whether it is a valid model, without which its failure says nothing about IREE."""
        assert self.examined
        # IREE takes a sequence inside a model, but not at an edge where we have cut.
        slots = self.examined.prepared.model.interface.slots
        if not self.result.rejected and any(slot.kind.startswith("sequence") for slot in slots):
            return False
        try:
            self.examined.prepared.model.doubt_the_model(lab.adopt(self.examined).bench)
        except NotChecked:
            return False
        return True

    def discard(self) -> None:
        shutil.rmtree(self.task.case.path.parent, ignore_errors=True)
        if self.examined:
            self.examined.discard()


class Cuts:
    """Of one model, which the reference runs once. Safe for several threads."""

    def __init__(self, lab: Lab, whole: Examined, *, is_strict: bool = False) -> None:
        """With `is_strict`, a cut has a piece's tolerance, since a model's may hide the fault."""
        if not can_be_cut(whole):
            raise SetupError(ONLY_ONNX)
        model, bench = whole.prepared.model, replace(whole.bench, stop=lab.stop)
        self._lab, self._whole, self._lock = lab, whole, Lock()
        self._values = lab.new_folder()
        traced = trace(model, failing_data_set(whole), self._values, bench)
        # Why the cut edges have no values, if they have none.
        self.trouble = traced.trouble
        self.cutter = Cutter(model.path, traced)
        own = model.tolerance or whole.task.case.tolerance
        self._tolerance = DefaultTolerance(rtol=PIECE_RTOL) if is_strict else own

    def check(
        self, nodes: Nodes, *, only_compile: bool, fold: bool = True, shown: Nodes = ()
    ) -> Cut | None:
        """None if the graph cannot be cut there."""
        folder, whole = self._lab.new_folder(), self._whole.task
        with self._lock:
            noise = self.cutter.write(nodes, folder, fold=fold, shown=shown)
        if noise is None:
            return None
        case = Case(
            whole.case.id,
            str(folder / MODEL_FILE),
            tolerance=self._tolerance,
            timeout=whole.case.timeout,
            vetted=True,
            noise=noise,
        )
        task = replace(whole, case=case, before=None, set_aside=())
        target = structs.replace(task.target, device=None) if only_compile else task.target
        examined = self._lab.examine(replace(task, target=target), self._whole.tools)
        # A failure that came before the run is the same with a device as without.
        return Cut(nodes, task, examined.result, replace(examined, task=task))

    def close(self) -> None:
        shutil.rmtree(self._values)


def failing_data_set(whole: Examined) -> DataSet | None:
    """Returns the inputs with which the model failed, else its first ones."""
    mismatch = whole.result.mismatch
    failed = mismatch.data_set if mismatch else whole.prepared.verification.last_data_set
    try:
        data_sets = whole.prepared.data.data_sets(whole.bench, with_outputs=False)
        return next(found for found in data_sets if failed in (None, found.name))
    except NotChecked:
        return None
