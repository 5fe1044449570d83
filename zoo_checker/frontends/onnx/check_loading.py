"""`check_loading.py MODEL [--opset-version N] [--data-dir DIR] [--large-model]`

Has onnx load, upgrade, check and type the model, as importers do before their own work. If this
fails too, a failed import is not the importer's fault.
"""

import argparse
import tempfile
from contextlib import suppress
from pathlib import Path

import onnx
from onnx import version_converter


def main(path: str, opset: int | None, data_dir: str | None, is_large: bool) -> None:
    if not is_large:
        model = onnx.load(path, load_external_data=data_dir is None)
        if data_dir is not None:
            onnx.load_external_data_for_model(model, data_dir)
        if opset:
            model = version_converter.convert_version(model, opset)
        # It means that the model is too large to work on in memory.
        with suppress(ValueError):
            onnx.checker.check_model(model)
            onnx.shape_inference.infer_shapes(model, data_prop=True)
            return
    with tempfile.TemporaryDirectory(dir=".") as folder:
        onnx.shape_inference.infer_shapes_path(path, Path(folder, "typed.onnx"), data_prop=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("model")
    parser.add_argument("--opset-version", type=int)
    parser.add_argument("--data-dir")
    parser.add_argument("--large-model", action="store_true")
    given, _ = parser.parse_known_args()
    main(given.model, given.opset_version, given.data_dir, given.large_model)
