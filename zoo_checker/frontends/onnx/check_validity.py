"""`check_validity.py MODEL` exits with status 3 if onnx's strict shape inference rejects it.

A program of its own, as that can crash.
"""

import sys

import onnx

INVALID = 3

if __name__ == "__main__":
    try:
        onnx.checker.check_model(sys.argv[1], full_check=True)
    except onnx.shape_inference.InferenceError as error:
        print(" ".join(str(error).split()))
        sys.exit(INVALID)
