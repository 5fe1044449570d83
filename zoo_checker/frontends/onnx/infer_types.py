"""`infer_types.py MODEL OPSET OUT` writes the inner values' types, as IREE's importer finds them.

That is after the upgrade to OPSET: in older opsets, inference loses the rank at a Reshape.
A program of its own, as both steps can crash.
"""

import sys
from contextlib import suppress
from pathlib import Path

import onnx
from onnx import version_converter


def main(path: str, opset: str, out: str) -> None:
    model = onnx.load(path, load_external_data=False)
    if any(
        one.domain in ("", "ai.onnx") and one.version < int(opset) for one in model.opset_import
    ):
        with suppress(RuntimeError, version_converter.ConvertError):
            model = version_converter.convert_version(model, int(opset))
    typed = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    Path(out).write_bytes(onnx.GraphProto(value_info=typed.value_info).SerializeToString())


if __name__ == "__main__":
    main(*sys.argv[1:])
