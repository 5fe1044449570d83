"""`check_validity.py MODEL` exits with status 3 if the model contradicts itself.

That takes both onnx's strict shape inference and onnxruntime: the first alone is too strict for
many real models, and the second alone lacks operators. A program of its own, as either can crash.
"""

import sys

import onnx

INVALID = 3


def contradiction(model: str) -> str | None:
    try:
        onnx.checker.check_model(model, full_check=True)
    except onnx.shape_inference.InferenceError as error:
        # Imported late: most models are valid, and it takes a moment.
        import onnxruntime

        try:
            onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
        except Exception:  # noqa: BLE001 - onnxruntime's errors share no base class
            return " ".join(str(error).split())
    return None


if __name__ == "__main__":
    if found := contradiction(sys.argv[1]):
        print(found)
        sys.exit(INVALID)
