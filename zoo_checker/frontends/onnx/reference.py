"""Outputs from onnxruntime: the reference for a model that has none stored."""

from collections.abc import Sequence
from pathlib import Path

from zoo_checker.frontends.exchange import Exchanged, exchange, named_inputs
from zoo_checker.frontends.model import Model
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.tensors import Tensor

_RUNNER = Path(__file__).with_name("run_onnxruntime.py")


def run_onnxruntime(
    model: Model, inputs: Sequence[Tensor], bench: Workbench, opset: int | None = None
) -> Exchanged:
    named = named_inputs(model, inputs)
    return exchange(_RUNNER, [model.path, str(opset or "")], named, bench, warm=True)
