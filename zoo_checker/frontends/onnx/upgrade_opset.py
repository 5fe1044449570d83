"""`upgrade_opset.py MODEL OPSET` upgrades the model in place, leaving its weights where they are.

IREE's importer loads them first, and so cannot upgrade a model of over 2 GiB.
"""

import sys
from pathlib import Path

import onnx
from onnx import version_converter

if __name__ == "__main__":
    path = Path(sys.argv[1])
    model = onnx.load(path, load_external_data=False)
    upgraded = version_converter.convert_version(model, int(sys.argv[2])).SerializeToString()
    # It may be a link to the user's file.
    path.unlink()
    path.write_bytes(upgraded)
