"""`run_onnxruntime.py MODEL FOLDER` reads input_N.pb in FOLDER and writes output_N.pb there.

A program of its own, because onnxruntime too can crash or hang.
"""

import sys
from pathlib import Path

import onnx
import onnxruntime
from onnx import numpy_helper


def write_outputs(model: str, folder: Path) -> None:
    options = onnxruntime.SessionOptions()
    # The reference is each operator as written, not as fused.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    inputs = map(onnx.load_tensor, folder.glob("input_*.pb"))
    outputs = session.run(None, {tensor.name: numpy_helper.to_array(tensor) for tensor in inputs})
    for position, output in enumerate(outputs):
        onnx.save_tensor(numpy_helper.from_array(output), folder / f"output_{position}.pb")


if __name__ == "__main__":
    try:
        write_outputs(sys.argv[1], Path(sys.argv[2]))
    except Exception as error:  # noqa: BLE001 - onnxruntime's errors share no base class
        sys.exit(" ".join(str(error).split()))
