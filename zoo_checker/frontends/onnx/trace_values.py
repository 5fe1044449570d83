"""`trace_values.py ENGINE MODEL FOLDER` writes the value of each edge of the graph.

ENGINE is "onnxruntime" or "onnx". It reads input_N.pb and writes edge_N.pb, numbered by the outputs
of the nodes. A program of its own, as each can crash.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

# In a checkout that is not installed, nothing else would find our packages.
sys.path.append(str(Path(__file__).parents[3]))


def with_onnxruntime(model: onnx.ModelProto, edges: list[str], feed: dict[str, Any]) -> Any:
    import onnxruntime

    from zoo_checker.frontends.onnx.measure_spread import avoid_saturation

    avoid_saturation(model.graph)
    model.ir_version = max(model.ir_version, 4)
    declared = {value.name for value in model.graph.output}
    model.graph.output.extend(onnx.ValueInfoProto(name=e) for e in edges if e not in declared)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # The arena would hold up to twice what the values take.
    options.enable_cpu_mem_arena = False
    providers = ["CPUExecutionProvider"]
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers).run(
        edges, feed
    )


def with_onnx(model: onnx.ModelProto, edges: list[str], feed: dict[str, Any]) -> Any:
    from onnx.reference import ReferenceEvaluator

    return ReferenceEvaluator(model).run(edges, feed)


def main(engine: str, path: str, folder: str) -> None:
    model = onnx.load(path)
    inputs = map(onnx.load_tensor, Path(folder).glob("input_*.pb"))
    feed = {tensor.name: numpy_helper.to_array(tensor) for tensor in inputs}
    edges = [name for node in model.graph.node for name in node.output if name]
    values = (with_onnxruntime if engine == "onnxruntime" else with_onnx)(model, edges, feed)
    for number, value in enumerate(values):
        if isinstance(value, np.ndarray | np.generic):
            tensor = numpy_helper.from_array(np.asarray(value))
            onnx.save_tensor(tensor, Path(folder, f"edge_{number}.pb"))


if __name__ == "__main__":
    main(*sys.argv[1:])
