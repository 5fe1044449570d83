"""Outputs from onnxruntime: the reference for a model that has none stored."""

from collections.abc import Sequence
from pathlib import Path

from zoo_checker.frontends.exchange import REJECTS_INPUTS, Exchanged, exchange
from zoo_checker.frontends.model import Model
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.tensors import Tensor

__all__ = ["REJECTS_INPUTS", "onnxruntime_rejects", "run_onnxruntime"]

_RUNNER = Path(__file__).with_name("run_onnxruntime.py")
_REJECTS_MODEL = 4


def run_onnxruntime(model: Model, inputs: Sequence[Tensor], bench: Workbench) -> Exchanged:
    return exchange(_RUNNER, [model.path], model.interface.by_name(inputs), bench, warm=True)


def onnxruntime_rejects(model: Model, bench: Workbench) -> bool:
    ended, _ = exchange(_RUNNER, [model.path], {}, bench, warm=True)
    return ended.code == _REJECTS_MODEL
