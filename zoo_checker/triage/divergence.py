"""Finds the first dispatch whose results differ between a good build or target and a bad one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path

import numpy as np
from msgspec import structs

from zoo_checker.errors import IreeFailure, NotChecked
from zoo_checker.processes.child import run
from zoo_checker.results import Reason, Stage, Status
from zoo_checker.sources.case import Case
from zoo_checker.toolchain.commands import MLIR_FILE, compile_command
from zoo_checker.toolchain.invoking import call_with_inputs
from zoo_checker.toolchain.locate import COMPILE, RUN
from zoo_checker.toolchain.tensor_files import PRINT_LAYOUTS, element_type
from zoo_checker.triage import flow
from zoo_checker.triage.cuts import failing_data_set
from zoo_checker.triage.lab import Examined, Lab
from zoo_checker.verification.rounding import PIECE_RTOL, relative_error
from zoo_checker.verification.stored import write_set
from zoo_checker.verification.tensors import DataSet, Interface, Slot, Tensor, is_exact

_FLOW_FILE, _TRACED_FILE, _TRACE_FILE = "flow.mlir", "traced.mlir", "trace.txt"
_HEADING = re.compile(r"=== (\d+) (inputs|scalars|outputs) ===")
_TENSOR = re.compile(r"((?:\d+x)*)(\w+)=")
_NARROW_RTOL = 5e-3
# A dispatch is blamed for an error that is so many times that of its inputs.
_JUMP = 10


@dataclass(frozen=True)
class Divergence:
    sentence: str
    # The bad build's check of that dispatch alone, if it goes wrong alone too.
    alone: Examined | None = None


@dataclass
class _Call:
    """One call of a dispatch, with its values to six digits."""

    site: flow.Site
    values: dict[str, list[Tensor]] = field(default_factory=dict)

    def layout(self) -> list[object]:
        sides = (self.values.get(side, ()) for side in ("inputs", "outputs"))
        return [[(tensor.shape, tensor.dtype) for tensor in side] for side in sides]

    def error(self, good: "_Call", side: str) -> float:
        pairs = zip(self.values.get(side, ()), good.values.get(side, ()), strict=True)
        return max((relative_error(*pair) for pair in pairs), default=0)


def find_divergence(lab: Lab, good: Examined, bad: Examined) -> Divergence:
    """Both have checked the same case. Each compiles it once more, with traces."""
    try:
        data = failing_data_set(bad)
        assert data
        return _first_difference(lab, good, bad, _traced(good, data), _traced(bad, data))
    except (IreeFailure, NotChecked) as problem:
        why = getattr(problem, "message", problem)
        return Divergence(f"The dispatches could not be traced: {why}")


def _first_difference(
    lab: Lab, good: Examined, bad: Examined, expected: Iterator[_Call], actual: Iterator[_Call]
) -> Divergence:
    drift, count = 0.0, 0
    for count, (right, call) in enumerate(zip_longest(expected, actual), 1):
        agreed = f"The {count - 1:,} before that agree." if count > 1 else ""
        if not right or not call or right.layout() != call.layout():
            names = (one.site.name if one else "none" for one in (right, call))
            return Divergence(
                f"The dispatches do not correspond from number {count:,} on: the good one has "
                "{} where the bad one has {}. ".format(*names)
                + agreed
            )
        tensors = (tensor for side in call.values.values() for tensor in side)
        is_narrow = any(one.itemsize < 4 and not is_exact(one.dtype) for one in tensors)
        least = _NARROW_RTOL if is_narrow else PIECE_RTOL
        before, after = call.error(right, "inputs"), call.error(right, "outputs")
        if before > max(least, _JUMP * drift):
            return Divergence(
                f"The inputs of {call.site.name} differ already, so either the dispatches do not "
                f"correspond, or the fault is in a constant or a copy. {agreed}"
            )
        if after > max(least, _JUMP * before):
            found = f"The first dispatch whose results differ is {call.site.name}, by {after:.2g}."
            return _cut_out(lab, good, bad, right, call, found)
        drift = max(drift, after)
    return Divergence(f"None of the {count:,} dispatches adds a difference beyond rounding.")


def _cut_out(
    lab: Lab, good: Examined, bad: Examined, right: _Call, call: _Call, found: str
) -> Divergence:
    """The good build must pass its own cut, or the fault might be in the cutting."""
    data = DataSet("", tuple(right.values.get("inputs", ())), tuple(right.values["outputs"]))
    control, alone = _check_alone(lab, good, right, data), _check_alone(lab, bad, call, data)
    if control.result.status is Status.PASSED and alone.result.mismatch:
        crossed = lab.examine(replace(good.task, case=alone.task.case), good.tools)
        if crossed.result.mismatch:
            found += (
                " Its source is wrong already: the good one gets the same source wrong too,"
                " so the fault comes before code generation."
            )
        return Divergence(found, alone)
    if Status.PASSED is control.result.status is alone.result.status:
        return Divergence(f"{found} Cut out, it gives the good results.")
    why = control.result.message or alone.result.message
    return Divergence(f"{found} It could not be cut out: {why}")


def _check_alone(lab: Lab, whole: Examined, call: _Call, data: DataSet) -> Examined:
    folder = lab.new_folder()
    values = (tensor.item() for tensor in call.values.get("scalars", ()))
    scalars = dict(zip(call.site.scalars, values, strict=True))
    mlir = (whole.bench.folder / _FLOW_FILE).read_text(encoding="utf-8")
    (folder / MLIR_FILE).write_text(flow.alone(mlir, call.site, scalars), encoding="utf-8")
    slots = (
        tuple(Slot("", x.dtype, x.shape) for x in side) for side in (data.inputs, data.outputs)
    )
    write_set(folder / "test_data_set_0", Interface(*slots), data)
    own = whole.task.case
    case = Case(own.id, str(folder / MLIR_FILE), timeout=own.timeout, vetted=True)
    return lab.examine(replace(whole.task, case=case), whole.tools)


def _traced(examined: Examined, data: DataSet) -> Iterator[_Call]:
    """Works in the case's folder, where its parameter files are."""
    bench, model = examined.bench.off_the_record(), examined.prepared.model
    target, bench.stage = examined.stages.target, Stage.COMPILE
    bench.run(
        [COMPILE, model.mlir_file, "-o", _FLOW_FILE, *target.compile_flags, "--compile-to=flow"]
    )
    traced, sites = flow.with_traces((bench.folder / _FLOW_FILE).read_text(encoding="utf-8"))
    (bench.folder / _TRACED_FILE).write_text(traced, encoding="utf-8")
    bench.run([*compile_command(target, _TRACED_FILE), "--compile-from=flow"])
    target = structs.replace(target, run_flags=(*target.run_flags, *model.run_flags))
    _, *arguments = call_with_inputs(target, model.function, data, 0, bench.folder)
    # The trace is far longer than the output that is kept of a tool.
    to_a_file = ["sh", "-c", f'exec "$@" 2>{_TRACE_FILE}', "sh", *bench.tools.executable(RUN)]
    ended = run(
        [*to_a_file, *arguments, PRINT_LAYOUTS], bench.limits, cwd=bench.folder, stop=bench.stop
    )
    if not ended.ok:
        raise NotChecked(Reason.TOOLCHAIN, f"the traced module failed: {ended.summary}")
    return _calls(bench.folder / _TRACE_FILE, sites)


def _calls(trace: Path, sites: list[flow.Site]) -> Iterator[_Call]:
    """Yields one call at a time, since a trace can have gigabytes."""
    calls: dict[int, _Call] = {}
    number, side = 0, ""
    with trace.open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            if heading := _HEADING.match(line):
                number, side = int(heading[1]), heading[2]
                calls.setdefault(number, _Call(sites[number])).values[side] = []
            elif side and (layout := _TENSOR.match(line)):
                values = calls[number].values[side]
                values.append(_tensor(layout, line[layout.end() :]))
                if side == "outputs" and len(values) == len(sites[number].outputs):
                    side = ""
                    yield calls.pop(number)


def _tensor(layout: re.Match[str], printed: str) -> Tensor:
    dtype, shape = element_type(layout[2]), tuple(map(int, layout[1].split("x")[:-1]))
    if dtype is None or dtype.kind == "c":
        raise NotChecked(Reason.UNSUPPORTED, f"a trace of {layout[2]} cannot be read")
    words = printed.replace("[", " ").replace("]", " ")
    numbers = np.fromstring(words, np.int64 if is_exact(dtype) else np.float64, sep=" ")
    return numbers[: int(np.prod(shape))].astype(dtype).reshape(shape)
