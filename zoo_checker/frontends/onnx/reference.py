"""Outputs from onnxruntime: the reference for a model that has none stored."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from zoo_checker.errors import NotChecked
from zoo_checker.frontends.onnx.model import Model
from zoo_checker.processes.child import Exit
from zoo_checker.results import Reason
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.stored import read_tensor, write_set
from zoo_checker.verification.tensors import DataSet, Tensor, is_exact, type_text

_RUNNER = Path(__file__).with_name("run_onnxruntime.py")


def run_onnxruntime(
    model: Model, inputs: Sequence[Tensor], bench: Workbench, opset: int | None = None
) -> tuple[Exit, tuple[Tensor, ...]]:
    """There are outputs only if it ended well."""
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        write_set(Path(folder), model.interface, DataSet("", tuple(inputs), ()))
        ended = bench.run_helper(_RUNNER, model.path, folder, str(opset or ""))
        positions = range(len(model.interface.outputs) if ended.ok else 0)
        return ended, tuple(read_tensor(Path(folder, f"output_{n}.pb"))[1] for n in positions)


def reference_outputs(
    model: Model, inputs: Sequence[Tensor], bench: Workbench
) -> tuple[Tensor, ...]:
    ended, outputs = run_onnxruntime(model, inputs, bench)
    if not ended.ok:
        raise _unusable(model, f"onnxruntime cannot run it: {ended.summary[:400]}")
    for slot, output in zip(model.interface.outputs, outputs, strict=True):
        if not slot.accepts(output):
            found = type_text(output.dtype, output.shape)
            raise _unusable(model, f"onnxruntime gives {found} where {slot.name!r} is {slot}")
    filled = [output for output in outputs if output.size]
    floats = [output for output in filled if not is_exact(output.dtype)]
    if not filled or (floats and all(np.isnan(output).all() for output in floats)):
        nothing = "NaN" if filled else "empty tensors"
        raise _unusable(model, f"onnxruntime gives only {nothing} here, which proves nothing")
    return outputs


def _unusable(model: Model, why: str) -> NotChecked:
    return NotChecked(Reason.REFERENCE, f"{model.path} has no stored outputs, and {why}")
