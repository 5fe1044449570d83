"""Outputs from onnxruntime: the reference for a model that has none stored."""

from collections.abc import Sequence
from pathlib import Path

from zoo_checker.frontends.exchange import Exchanged, exchange
from zoo_checker.frontends.model import Model
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.tensors import Tensor

_RUNNER = Path(__file__).with_name("run_onnxruntime.py")
REJECTS_INPUTS, _REJECTS_MODEL = 3, 4


def run_onnxruntime(model: Model, inputs: Sequence[Tensor], bench: Workbench) -> Exchanged:
    named = {slot.name: x for slot, x in zip(model.interface.inputs, inputs, strict=True)}
    return exchange(_RUNNER, [model.path], named, bench, warm=True)


def onnxruntime_rejects(model: Model, bench: Workbench) -> bool:
    ended, _ = exchange(_RUNNER, [model.path], {}, bench, warm=True)
    return ended.code == _REJECTS_MODEL
