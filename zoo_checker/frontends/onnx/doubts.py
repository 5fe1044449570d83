"""After a failure, looks for another culprit than IREE. A doubt that holds raises NotChecked.

Only then, since each look costs an onnxruntime session.
"""

from pathlib import Path

from zoo_checker.errors import NotChecked
from zoo_checker.frontends.model import Matches, Model
from zoo_checker.frontends.onnx.importing import OPSET
from zoo_checker.frontends.onnx.reference import run_onnxruntime
from zoo_checker.results import Reason
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.tensors import DataSet

_VALIDITY_CHECK = Path(__file__).with_name("check_validity.py")
# The status by which either helper program says that it found the fault it looks for.
_FOUND = 3


def doubt_the_model(model: Model, bench: Workbench) -> None:
    ended = bench.run_helper(_VALIDITY_CHECK, model.path, warm=True)
    if ended.code == _FOUND:
        raise NotChecked(Reason.MODEL, f"{model.path} contradicts itself: {ended.summary[:400]}")


def doubt_the_inputs(model: Model, data: DataSet, bench: Workbench) -> None:
    ended, _ = run_onnxruntime(model, data.inputs, bench)
    if ended.code == _FOUND:
        raise NotChecked(
            Reason.DATA,
            f"onnxruntime too rejects the inputs in {data.name} of {model.path}: "
            f"{ended.summary[:400]}",
        )


def doubt_the_upgrade(model: Model, data: DataSet, matches: Matches, bench: Workbench) -> None:
    """onnx's converter does not always keep a model's meaning, as for Resize in opset 10."""
    _, upgraded = run_onnxruntime(model, data.inputs, bench, OPSET)
    if upgraded and not matches(upgraded, data.outputs):
        _, original = run_onnxruntime(model, data.inputs, bench)
        if original and matches(original, data.outputs):
            raise NotChecked(
                Reason.MODEL,
                f"upgrading {model.path} to opset {OPSET} changes its answer, in onnxruntime too",
            )
