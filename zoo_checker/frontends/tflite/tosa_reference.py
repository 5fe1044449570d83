"""Runs Arm's TOSA reference model on the very TOSA that IREE was given."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from zoo_checker.processes.child import run, shortened
from zoo_checker.toolchain.environments import installed
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.tensors import Tensor

_MODEL = "tosa_reference_model"


class CannotRun(Exception):
    """The message says why."""


def run_tosa_reference(
    tosa: Path,
    inputs: Sequence[Tensor],
    like: Sequence[Tensor],
    batch: int | None,
    bench: Workbench,
) -> list[Tensor]:
    """`like` gives the outputs' count and types; `batch`, the size of a dynamic first dimension.

    Raises Unavailable if its tools cannot be installed.
    """
    tools = _tools(bench.workdir)
    with tempfile.TemporaryDirectory(dir=bench.folder) as name:
        folder = Path(name)

        def step(tool: str, *arguments: str | Path) -> None:
            ended = run([tools / tool, *arguments], bench.limits, cwd=folder, stop=bench.stop)
            if not ended.ok:
                raise CannotRun(f"{tool}: {shortened(ended.output) or ended.summary}")

        if batch is not None:
            step("tosa-opt", tosa, "-o", "static.mlir")
            tosa = folder / "static.mlir"
            tosa.write_text(_with_batch(tosa.read_text(encoding="utf-8"), batch), encoding="utf-8")
        step("tosa-translate", "--serialize", tosa, "-o", "model.tosa")
        for position, tensor in enumerate(inputs):
            np.save(folder / f"input_{position}.npy", tensor)
        flags = []
        for side, role, count in (("ifm", "Input", len(inputs)), ("ofm", "Output", len(like))):
            flags += [f"--{side}_name", ",".join(f"Tosa{role}_{n}" for n in range(count))]
            flags += [f"--{side}_file", ",".join(f"{role.lower()}_{n}.npy" for n in range(count))]
        places = ("--flatbuffer_dir", ".", "--output_dir", ".")
        step(_MODEL, "--tosa_file", "model.tosa", "--tosa_level", "NONE", *places, *flags)
        try:
            return [np.load(folder / f"output_{n}.npy").astype(x.dtype) for n, x in enumerate(like)]
        except (OSError, ValueError) as error:
            raise CannotRun(f"{_MODEL} wrote no usable output: {error}") from error


def _with_batch(text: str, batch: int) -> str:
    """It takes no dynamic sizes. A wrong guess does not verify, and so gives no opinion."""
    text = text.replace("tensor<?x", f"tensor<{batch}x")
    return re.sub(r"(const_shape.*?dense<\[)-1\b", rf"\g<1>{batch}", text)


def _tools(workdir: Path) -> Path:
    """In an environment of their own, since they need an older numpy than onnx does."""
    if found := shutil.which(_MODEL):
        return Path(found).parent
    return installed(workdir, "tosa-tools", "tosa-tools", ["tosa-tools"]) / "bin"
