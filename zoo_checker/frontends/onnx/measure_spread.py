"""`measure_spread.py FOLDER MODEL STEP` writes a `Spread` for each value that is asked for.

STEP is how far inputs and weights are moved, relative to themselves. inputs.pickle in FOLDER holds
the model's inputs by name, and the spreads are then those of its outputs. If it also holds values
that nodes compute, those take the place of the nodes' results, and the spreads are of those nodes.
A program of its own, because onnxruntime can crash or hang.
"""

import pickle
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

# In a checkout that is not installed, nothing else would find our packages.
sys.path.append(str(Path(__file__).parents[3]))

from zoo_checker.verification.spread import MOST_ELEMENTS_LEFT_ALONE, SAMPLES, Sampler, jittered

# The positions of the activations' zero point, the weights, and the weights' zero point.
INTEGER_PRODUCTS = {
    "MatMulInteger": (2, 1, 3),
    "QLinearMatMul": (2, 3, 5),
    "QLinearConv": (2, 3, 5),
}


def take_weights(graph: onnx.GraphProto) -> dict[str, Any]:
    """Removes the float weights, so that one session can be fed many versions of them."""

    def values_of(tensor: onnx.TensorProto) -> Any:
        is_large = np.prod(tensor.dims) > MOST_ELEMENTS_LEFT_ALONE
        is_float = is_large and helper.tensor_dtype_to_np_dtype(tensor.data_type).kind == "f"
        return numpy_helper.to_array(tensor) if is_float else None

    weights = {}
    for position in reversed(range(len(graph.initializer))):
        if (values := values_of(graph.initializer[position])) is not None:
            weights[graph.initializer.pop(position).name] = values
    for position in reversed(range(len(graph.node))):
        node = graph.node[position]
        if node.op_type == "Constant" and (values := values_of(node.attribute[0].t)) is not None:
            weights[graph.node.pop(position).output[0]] = values
    return weights


def avoid_saturation(graph: onnx.GraphProto) -> None:
    """Makes int8 weights uint8: without VNNI, onnxruntime's uint8 × int8 products overflow."""
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    unsigned = {name for name, t in tensors.items() if t.data_type == onnx.TensorProto.UINT8}
    unsigned.update(n.output[2] for n in graph.node if n.op_type == "DynamicQuantizeLinear")
    for node in (node for node in graph.node if node.op_type in INTEGER_PRODUCTS):
        activations, *positions = INTEGER_PRODUCTS[node.op_type]
        found = [tensors.get(node.input[n]) for n in positions if n < len(node.input)]
        signed = [t for t in found if t and t.data_type == onnx.TensorProto.INT8]
        if len(signed) == 2 and node.input[activations] in unsigned:
            for position, tensor in zip(positions, signed, strict=True):
                node.input[position] = f"{node.output[0]} unsigned {position}"
                shifted = (numpy_helper.to_array(tensor).astype(np.int16) + 128).astype(np.uint8)
                graph.initializer.append(numpy_helper.from_array(shifted, node.input[position]))


def cut(graph: onnx.GraphProto, given: dict[str, Any]) -> list[str]:
    """Parts each given value from the node that makes it. Returns the nodes' new outputs."""
    renamed = []
    for node in graph.node:
        for position, name in enumerate(node.output):
            if name in given:
                renamed.append(f"{name} by the reference")
                node.output[position] = renamed[-1]
    return renamed


def session_for(model: onnx.ModelProto, feed: dict[str, Any], wanted: list[str]) -> Any:
    graph = model.graph
    kept = [value for value in graph.input if value.name not in feed]
    del graph.input[:], graph.output[:], graph.value_info[:]
    graph.input.extend(kept)
    for name, values in feed.items():
        element = helper.np_dtype_to_tensor_dtype(values.dtype)
        graph.input.append(helper.make_tensor_value_info(name, element, None))
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in dict.fromkeys(wanted))
    # Before it, an initializer had to be an input too.
    model.ir_version = max(model.ir_version, 4)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    providers = ["CPUExecutionProvider"]
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers)


def main(folder: Path, path: str, step: float) -> None:
    given = pickle.loads((folder / "inputs.pickle").read_bytes())
    model = onnx.load(path)
    avoid_saturation(model.graph)
    wanted = cut(model.graph, given) or [value.name for value in model.graph.output]
    feed = given | take_weights(model.graph)
    session, random = session_for(model, feed, wanted), np.random.default_rng(0)

    references = session.run(wanted, feed)
    # Jitter does not show what a sum such as 1 + erf(x) loses where it cancels.
    samplers = [Sampler(reference, least_noise=step / 5) for reference in references]
    for _ in range(SAMPLES):
        moved = {name: jittered(values, step, random) for name, values in feed.items()}
        for sampler, *pair in zip(samplers, session.run(wanted, moved), references, strict=True):
            sampler.add(*pair)
    with (folder / "outputs.pickle").open("wb") as file:
        pickle.dump([sampler.spread() for sampler in samplers], file)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], float(sys.argv[3]))
