"""After a failure, looks for another culprit than IREE. A doubt that holds raises NotChecked.

Only then, since each look costs an onnxruntime session.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from zoo_checker.errors import TRY_OTHER_INPUTS, InputsRejected, NoAnswer, NotChecked
from zoo_checker.frontends.exchange import exchange
from zoo_checker.frontends.model import Matches, Model
from zoo_checker.frontends.onnx.importing import OPSET, UPGRADER
from zoo_checker.frontends.onnx.reference import (
    REJECTS_INPUTS,
    onnxruntime_rejects,
    run_onnxruntime,
)
from zoo_checker.processes.child import Exit
from zoo_checker.results import Reason
from zoo_checker.toolchain.failures import answered
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.sizes import clashing_sizes
from zoo_checker.verification.tensors import DataSet, Shapes, Tensor

_VALIDITY_CHECK = Path(__file__).with_name("check_validity.py")
_SIZES_CHECK = Path(__file__).with_name("check_sizes.py")
_VALUES_CHECK = Path(__file__).with_name("check_values.py")
_EVALUATOR = Path(__file__).with_name("evaluate.py")
_INVALID = 3
# It pools in Python loops, and could take an hour over a large model.
_EVALUATOR_SECONDS = 20


def doubt_the_model(model: Model, bench: Workbench) -> None:
    """onnx alone is too strict for many real models, and onnxruntime alone lacks operators."""
    ended = _ask_onnx(bench, _VALIDITY_CHECK, model.path)
    if ended.code == _INVALID and onnxruntime_rejects(model, bench):
        raise NotChecked(Reason.MODEL, f"{model.path} contradicts itself: {ended.summary}")


def doubt_the_inputs(model: Model, data: DataSet, bench: Workbench) -> None:
    ended, _ = run_onnxruntime(model, data.inputs, bench)
    if ended.code == REJECTS_INPUTS:
        clash = clashing_sizes(model.interface.inputs, data.inputs)
        raise InputsRejected(
            Reason.DATA,
            f"onnxruntime too rejects the inputs in {data.name} of {model.path}: "
            f"{clash or ended.summary}",
        )


def doubt_the_sizes(model: Model, shapes: Shapes, bench: Workbench) -> None:
    """onnxruntime ignores the shapes that a model declares for inner values. IREE trusts them."""
    ended = _ask_onnx(bench, _SIZES_CHECK, model.path, json.dumps(shapes))
    if ended.code == _INVALID:
        message = (
            f"{model.path} declares inner shapes that these inputs contradict: {ended.summary}"
        )
        raise InputsRejected(Reason.REFERENCE, message)


def undefined_elements(model: Model, data: DataSet, bench: Workbench) -> tuple[Tensor, ...]:
    """Our inputs may lead where ONNX defines no answer, as to the maximum of some NaNs."""
    named = model.interface.by_name(data.inputs)
    _, masks = exchange(_VALUES_CHECK, [model.path], named, bench, warm=True)
    return masks if any(mask.any() for mask in masks) else ()


def doubt_the_reference(
    model: Model, data: DataSet, actual: Sequence[Tensor], matches: Matches, bench: Workbench
) -> None:
    """onnxruntime keeps 16-bit values wider than they are declared, and approximates Sigmoid."""
    brief = replace(bench, limits=replace(bench.limits, seconds=_EVALUATOR_SECONDS))
    named = model.interface.by_name(data.inputs)
    try:
        _, own = exchange(_EVALUATOR, [model.path], named, brief, warm=bench.with_onnx_loaded)
    except NoAnswer as problem:
        if problem.reason is Reason.KILLED:
            raise
        # It is as wasteful of memory as of time, and a large model must still be able to fail.
        return
    if own and matches(actual, own) and not matches(own, data.outputs):
        raise InputsRejected(
            Reason.REFERENCE,
            f"with {data.name}, onnx's own evaluator agrees with IREE against onnxruntime on "
            f"{model.path}. {TRY_OTHER_INPUTS}",
        )


def doubt_the_upgrade(model: Model, data: DataSet, matches: Matches, bench: Workbench) -> None:
    """onnx's converter does not always keep a model's meaning, as for Resize in opset 10."""
    with TemporaryDirectory(dir=bench.folder) as folder:
        copy = replace(model, path=Path(folder, "upgraded.onnx"))
        if not _ask_onnx(bench, UPGRADER, model.path, str(OPSET), copy.path).ok:
            return
        _, upgraded = run_onnxruntime(copy, data.inputs, bench)
    if upgraded and not matches(upgraded, data.outputs):
        _, original = run_onnxruntime(model, data.inputs, bench)
        if original and matches(original, data.outputs):
            raise NotChecked(
                Reason.MODEL,
                f"upgrading {model.path} to opset {OPSET} changes its answer, in onnxruntime too",
            )


def _ask_onnx(bench: Workbench, script: Path, *arguments: str | Path) -> Exit:
    return answered(bench.run_onnx_helper(script, *arguments), script)
