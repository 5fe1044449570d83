"""`run_onnxruntime.py FOLDER MODEL [OPSET]` reads input_N.pb in FOLDER and writes output_N.pb.

With OPSET, the model is upgraded first. Status 3 means that it loaded, but not with these inputs.
A program of its own, because onnxruntime too can crash or hang.
"""

import sys
from pathlib import Path

import onnx
import onnxruntime
from onnx import numpy_helper, version_converter

FAILED = 1
REJECTS_INPUTS = 3


def load(model: str, opset: int | None) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # The reference is each operator as written, not as fused.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    source: str | bytes = model
    if opset:
        source = version_converter.convert_version(onnx.load(model), opset).SerializeToString()
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def main(folder: str, model: str, opset: str = "") -> int:
    inputs = map(onnx.load_tensor, Path(folder).glob("input_*.pb"))
    feed = {tensor.name: numpy_helper.to_array(tensor) for tensor in inputs}
    session = None
    try:
        session = load(model, int(opset) if opset else None)
        outputs = session.run(None, feed)
    except Exception as error:  # noqa: BLE001 - onnxruntime's errors share no base class
        print(" ".join(str(error).split()))
        return REJECTS_INPUTS if session and "INVALID_ARGUMENT" in str(error) else FAILED
    for position, output in enumerate(outputs):
        onnx.save_tensor(numpy_helper.from_array(output), Path(folder, f"output_{position}.pb"))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
