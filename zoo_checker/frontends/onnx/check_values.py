"""`check_values.py FOLDER MODEL` finds the outputs that ONNX leaves undefined for these inputs.

It reads inputs.pickle in FOLDER, and writes to outputs.pickle a reason or "" for each output.
"""

import pickle
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx

# In a checkout that is not installed, nothing else would find our packages.
sys.path.append(str(Path(__file__).parents[3]))

from zoo_checker.frontends.onnx.trace_values import with_onnxruntime

# Runtimes differ in whether these pass a NaN on, and ONNX does not say.
ORDERING = (
    *("ArgMax", "ArgMin", "Clip", "GlobalMaxPool", "HardSigmoid", "Hardmax", "Max", "MaxPool"),
    *("Min", "QuantizeLinear", "ReduceMax", "ReduceMin", "Relu", "Sign", "TopK"),
)


def limits_of_cast(node: onnx.NodeProto) -> "np.iinfo[Any] | None":
    if node.op_type != "Cast":
        return None
    dtype = onnx.helper.tensor_dtype_to_np_dtype(onnx.helper.get_node_attr_value(node, "to"))
    return np.iinfo(dtype) if dtype.kind in "iu" else None


def complaint(node: onnx.NodeProto, values: dict[str, Any]) -> str:
    for value in (np.asarray(values[name]) for name in node.input if name in values):
        if value.dtype.kind != "f" or not value.size:
            continue
        if np.isnan(value).any():
            return f"{node.op_type} gets NaN"
        limits = limits_of_cast(node)
        if (
            limits
            and not limits.min - 1 < float(value.min()) <= float(value.max()) < limits.max + 1
        ):
            return f"Cast gets values that {limits.dtype} cannot hold"
    return ""


def main(folder: Path, path: str) -> None:
    model, feed = onnx.load(path), pickle.loads((folder / "inputs.pickle").read_bytes())
    nodes, outputs = list(model.graph.node), [value.name for value in model.graph.output]
    wary = [node.op_type in ORDERING or bool(limits_of_cast(node)) for node in nodes]
    computed = {name for node in nodes for name in node.output if name}
    read = {
        name for node, is_wary in zip(nodes, wary, strict=True) if is_wary for name in node.input
    }
    edges = sorted(read & computed)
    values = dict(zip(edges, with_onnxruntime(model, edges, feed) if edges else (), strict=True))
    values |= feed
    reasons: dict[str, str] = {}
    for node, is_wary in zip(nodes, wary, strict=True):
        # The size of a tensor does not depend on its values.
        earlier = () if node.op_type in ("Shape", "Size") else map(reasons.get, node.input)
        reason = next(filter(None, earlier), complaint(node, values) if is_wary else "")
        reasons |= dict.fromkeys(filter(None, node.output), reason)
    (folder / "outputs.pickle").write_bytes(pickle.dumps([reasons.get(n, "") for n in outputs]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
