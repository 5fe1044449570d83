"""The run stage for one data set: inputs in, outputs back."""

from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from zoo_checker.errors import IreeFailure, NotChecked
from zoo_checker.locking import locked
from zoo_checker.processes.child import Exit
from zoo_checker.results import Cause, Mismatch, Reason, Target
from zoo_checker.toolchain.commands import run_command
from zoo_checker.toolchain.flags import names_a_cpu
from zoo_checker.toolchain.locate import RUN
from zoo_checker.toolchain.statistics import run_with_peak
from zoo_checker.toolchain.tensor_files import (
    PRINT_LAYOUTS,
    Layout,
    UnreadableOutput,
    output_suffix,
    printed_layouts,
    read_output,
    write_input,
)
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.tensors import DataSet, Tensor


class Invocation(NamedTuple):
    # With the inputs, and without a word on where the outputs go.
    command: list[str]
    outputs: list[Tensor]
    device_peak_memory: int | None


def call_module(
    bench: Workbench, target: Target, function: str, data: DataSet, number: int
) -> Invocation:
    """Calls the compiled function. Each data set's files carry its `number`."""
    command = call_with_inputs(target, function, data, number, bench.folder)
    suffix = output_suffix(data.outputs)
    layouts: list[Layout | None] = [None] * len(data.outputs)
    if suffix != ".npy":
        layouts = list(printed_layouts(_run(bench, target, [*command, PRINT_LAYOUTS])[0].output))
        _require_count(len(layouts), data)
        bench.forget_last_command()

    names = [f"set{number}_output_{position}{suffix}" for position in range(len(data.outputs))]
    for name in names:
        # In a folder that was kept, an earlier module's answer must not pass for this one's.
        (bench.folder / name).unlink(missing_ok=True)
    _, peak = _run(bench, target, [*command, *(f"--output=@{name}" for name in names)])
    try:
        outputs = [
            read_output(bench.folder / name, layout, expected.dtype)
            for name, layout, expected in zip(names, layouts, data.outputs, strict=True)
        ]
    except UnreadableOutput as problem:
        message = f"{RUN} exited cleanly, but an output {problem}"
        raise bench.unless_disk_is_full(IreeFailure(Cause.DIAGNOSTIC, message, message)) from None
    return Invocation(command, outputs, peak)


def call_with_inputs(
    target: Target, function: str, data: DataSet, number: int, folder: Path
) -> list[str]:
    """Writes the inputs into `folder`."""
    inputs = enumerate(data.inputs)
    flags = (write_input(tensor, folder, f"set{number}_input_{n}.bin") for n, tensor in inputs)
    return [*run_command(target, function), *flags]


def _run(bench: Workbench, target: Target, command: list[str]) -> tuple[Exit, int | None]:
    try:
        with locked(bench.device_lock) if bench.device_lock else nullcontext():
            return run_with_peak(bench, command)
    except IreeFailure as failure:
        if failure.signal == "SIGILL" and names_a_cpu(target.compile_flags):
            message = f"{RUN} died of SIGILL: this machine may lack the CPU that the flags name"
            raise NotChecked(Reason.TOOLCHAIN, message) from failure
        raise


def _require_count(count: int, data: DataSet) -> None:
    if count != len(data.outputs):
        summary = f"IREE gave {count} tensor(s), the reference has {len(data.outputs)}"
        mismatch = Mismatch(data_set=data.name, output="", aspect="count", summary=summary)
        raise IreeFailure(Cause.MISMATCH, "wrong number of outputs", summary, mismatch=mismatch)


def invoke(
    bench: Workbench, target: Target, function: str, data: DataSet, number: int
) -> list[Tensor]:
    """Calls the compiled function, and returns only its outputs."""
    return call_module(bench, target, function, data, number).outputs
