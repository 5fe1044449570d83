"""A stand-in for iree-compile that plants one fault in the model, and then calls the real one.

The fault is in `fault.json` beside the case's model, or else in the toolchain's folder, where it
applies to every cut of a model too. With no such file, nothing is changed.
"""

import json
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import onnx
from onnx import helper, numpy_helper

FAULT_FILE = "fault.json"
_OTHER_OPERATOR = {
    "Div": "Mul",
    "Mul": "Add",
    "Add": "Sub",
    "Sub": "Add",
    "Erf": "Tanh",
    "Relu": "Abs",
    "Sqrt": "Abs",
    "Softmax": "LogSoftmax",
}
_FACTORS = (1.05, 1.25, 0.0)


class Fault(NamedTuple):
    kind: str
    # A node's first output, or the name of a constant.
    where: str
    change: Any

    def __str__(self) -> str:
        return f"{self.kind} at {self.where}: {self.change}"


def possible_faults(model: onnx.ModelProto) -> Iterator[Fault]:
    for node in model.graph.node:
        where, said = (
            node.output[0],
            {a.name: helper.get_attribute_value(a) for a in node.attribute},
        )
        if node.op_type in _OTHER_OPERATOR:
            yield Fault("operator", where, _OTHER_OPERATOR[node.op_type])
        if node.op_type == "Softmax":
            yield Fault("attribute", where, ["axis", said.get("axis", -1) - 1])
        if node.op_type == "LayerNormalization":
            yield Fault("attribute", where, ["epsilon", 0.3])
        if node.op_type == "Conv" and any(pads := said.get("pads", ())):
            yield Fault("attribute", where, ["pads", [pads[0] + 1, pads[1], pads[2] - 1, pads[3]]])
    for tensor in model.graph.initializer:
        if helper.tensor_dtype_to_np_dtype(tensor.data_type).kind == "f":
            yield from (Fault("constant", tensor.name, factor) for factor in _FACTORS)


def plant(fault: Fault, model: onnx.ModelProto) -> None:
    for node in (node for node in model.graph.node if node.output[0] == fault.where):
        if fault.kind == "operator":
            node.op_type = fault.change
        else:
            others = [one for one in node.attribute if one.name != fault.change[0]]
            del node.attribute[:]
            node.attribute.extend([*others, helper.make_attribute(*fault.change)])
    for tensor in (tensor for tensor in model.graph.initializer if tensor.name == fault.where):
        # A factor of 0 clears only the last element, as a loop that ends one too early would.
        values = numpy_helper.to_array(tensor).copy()
        values.reshape(-1)[-1 if fault.change == 0 else 0 :] *= fault.change
        tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))


def write_toolchain(folder: Path) -> Path:
    """Returns the folder, for --iree."""
    from zoo_checker.toolchain.locate import locate_tools

    real = locate_tools(None)
    planting = shlex.join([sys.executable, "-P", __file__, str(folder.absolute()), *real.importer])
    compiler, runtime = (shlex.quote(str(tool)) for tool in (real.compiler, real.runtime))
    scripts = {
        "iree-compile": f'[ ! -e model.onnx ] || {planting} || exit\nexec {compiler} "$@"',
        "iree-run-module": f'exec {runtime} "$@"',
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, body in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n", encoding="utf-8")
        (folder / name).chmod(0o755)
    return folder


def main(toolchain: str, *importer: str) -> None:
    # Zoo Runner compiles the model with its inner values shown in a folder below the case's.
    link = Path("..", "model.onnx") if Path.cwd().name == "pieces" else Path("model.onnx")
    places = (link.readlink().with_name(FAULT_FILE), Path(toolchain, FAULT_FILE))
    if described := next((place for place in places if place.exists()), None):
        model = onnx.load("model.onnx")
        plant(Fault(*json.loads(described.read_bytes())), model)
        onnx.save(model, "faulty.onnx")
        upgrade = ["--opset-version", "17"] if model.opset_import[0].version < 17 else []
        subprocess.run([*importer, "faulty.onnx", "-o", "model.mlir", *upgrade], check=True)
        Path("faulty.onnx").unlink()


if __name__ == "__main__":
    main(*sys.argv[1:])
