"""`upgrade_opset.py MODEL OPSET [COPY]` upgrades the model, or writes a copy with its weights.

Without COPY the weights stay where they are. IREE's importer loads them first, and so cannot
upgrade a model of over 2 GiB.
"""

import sys
from pathlib import Path

import onnx
from onnx import version_converter


def main(path: str, opset: str, copy: str = "") -> None:
    model = onnx.load(path, load_external_data=bool(copy))
    upgraded = version_converter.convert_version(model, int(opset)).SerializeToString()
    # It may be a link to the user's file.
    Path(copy or path).unlink(missing_ok=True)
    Path(copy or path).write_bytes(upgraded)


if __name__ == "__main__":
    main(*sys.argv[1:])
