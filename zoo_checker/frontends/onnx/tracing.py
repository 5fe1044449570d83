"""The type of every edge in a model, and the value that the reference has there."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import onnx

from zoo_checker.errors import NotChecked
from zoo_checker.frontends.model import Model
from zoo_checker.frontends.onnx.model import load_proto
from zoo_checker.frontends.onnx.sensitivity import inner_types
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.stored import read_tensor, write_set
from zoo_checker.verification.tensors import DataSet, Tensor

_TRACER = Path(__file__).with_name("trace_values.py")


@dataclass(frozen=True)
class Trace:
    types: dict[str, onnx.ValueInfoProto]
    # On disk, since together they can be far larger than the model.
    files: dict[str, Path]
    # Why there are no values.
    trouble: str | None
    # Whether they are those of an extra data set.
    is_extra: bool = False

    def value(self, edge: str) -> Tensor | None:
        file = self.files.get(edge)
        return read_tensor(file)[1] if file and file.exists() else None


def trace(model: Model, data: DataSet | None, folder: Path, bench: Workbench) -> Trace:
    """From onnxruntime or, where that lacks an operator, from onnx's own evaluator."""
    types = {}
    with suppress(NotChecked):
        types = inner_types(model, replace(bench, folder=folder))
    if data is None:
        return Trace(types, {}, "the case has no usable inputs")
    write_set(folder, model.interface, replace(data, outputs=()))
    ended = bench.run_helper(_TRACER, "onnxruntime", model.path, folder, warm=True)
    if not ended.ok and not bench.run_helper(_TRACER, "onnx", model.path, folder, warm=True).ok:
        return Trace(types, {}, f"neither onnxruntime nor onnx can run it: {ended.summary}")
    edges = (name for node in load_proto(model.path).graph.node for name in node.output if name)
    files = {slot.name: folder / f"input_{n}.pb" for n, slot in enumerate(model.interface.inputs)}
    files |= {edge: folder / f"edge_{n}.pb" for n, edge in enumerate(edges)}
    return Trace(types, files, None, data.is_extra)
