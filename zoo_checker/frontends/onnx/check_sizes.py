"""`check_sizes.py MODEL SHAPES` exits with status 3 if these input shapes make the model invalid.

SHAPES is JSON. A program of its own, as shape inference can crash.
"""

import json
import math
import sys

import onnx

INVALID = 3
# Larger tensors hold no shapes, so inference does not read them.
MOST_ELEMENTS_READ = 1024


def complaint(model: onnx.ModelProto) -> str | None:
    try:
        onnx.shape_inference.infer_shapes(model, strict_mode=True, data_prop=True)
    except onnx.shape_inference.InferenceError as error:
        return str(error).strip().partition("\n")[0]
    return None


def main(path: str, shapes: str) -> int:
    model = onnx.load(path, load_external_data=False)
    for tensor in model.graph.initializer:
        if math.prod(tensor.dims) > MOST_ELEMENTS_READ:
            tensor.ClearField("raw_data")
    if complaint(model):
        return 0
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = (value for value in model.graph.input if value.name not in weights)
    for value, shape in zip(inputs, json.loads(shapes), strict=True):
        for dimension, size in zip(value.type.tensor_type.shape.dim, shape, strict=False):
            dimension.dim_value = size
    # Other errors are for onnxruntime to find, which is less strict.
    if (found := complaint(model)) and "Inferred shape and existing shape differ" in found:
        print(found)
        return INVALID
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
