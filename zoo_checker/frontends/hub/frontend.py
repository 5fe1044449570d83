"""A part of a Hub model: exported by PyTorch, or taken from the exports that were kept."""

import json
import pickle
import shutil
import sys
import tempfile
import zlib
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import distributions, version
from pathlib import Path

import msgspec

from zoo_checker.errors import NotChecked
from zoo_checker.frontends.exchange import exchange, spreads_in
from zoo_checker.frontends.hub.kept_exports import KeptExports
from zoo_checker.frontends.hub.order import CANNOT_DOWNLOAD, UNSUPPORTED, Order
from zoo_checker.frontends.model import Frontend, Model, OpenRequest, Sensitivity, require_extra
from zoo_checker.frontends.python.frontend import (
    exception_in,
    open_built,
    sensitivity_from,
)
from zoo_checker.processes.warm import Program
from zoo_checker.results import Reason, text_id
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.tensors import DataSet

_EXPORTER = Path(__file__).with_name("export_model.py")
_PRELOADED = Program(Path(sys.executable), str(Path(__file__).with_name("preload.py")), forks=True)
_OUR_CODE = (Path(__file__).parent, Path(__file__).parents[1] / "python")
# Raise it when a change to the examples or the parts could change a verdict.
_RECIPE = 1
_EXPORTERS = ("onnxscript", "timm", "torch", "transformers")
_LIBRARIES = {
    *("numpy", "onnx", "onnx-ir", "onnxscript", "pillow", "safetensors", "sentencepiece"),
    *("tokenizers", *_EXPORTERS),
}
_REASONS = {CANNOT_DOWNLOAD: Reason.DOWNLOAD, UNSUPPORTED: Reason.UNSUPPORTED}
_PRODUCTS = ("model.*", "case.json", "test_data_set_0/*")
_SPREADS = "spreads.pickle"


def open_part(opening: OpenRequest) -> Model:
    """The file to open is an `Order`."""
    require_extra("hub", "torch", "transformers", "timm", "onnxscript", "PIL")
    order = msgspec.json.decode(opening.path.read_bytes(), type=Order)
    settings, folder = opening.settings, opening.bench.folder / "built"
    route = (settings.mode, "static" if settings.static else "dynamic")
    what = (order.repo, order.revision, order.part.value, *_arguments(opening)[1:], *route)
    key, exports = text_id(repr((what, _exporter()))), KeptExports(opening.bench.workdir)
    shutil.rmtree(folder, ignore_errors=True)
    if not exports.restore(key, folder):
        _export(opening, order, folder, route)
        exports.keep(key, folder, _PRODUCTS)
    model = open_built(opening, folder, partial(_sensitivity, opening, key))
    # Not the inputs: PyTorch computes some of them, and their last bits vary by CPU.
    versions = [version(name) for name in _EXPORTERS]
    recipe = (_RECIPE, order.revision, order.part.value, settings.dtype, route, model.dimensions)
    return replace(model, identity=text_id(repr((recipe, versions))))


def _arguments(opening: OpenRequest) -> tuple[str, ...]:
    sizes = json.dumps(opening.settings.dimensions, sort_keys=True)
    return str(opening.path), sizes, opening.settings.dtype or ""


@cache
def _exporter() -> str:
    """Names all but the model and the settings that decides an export."""
    found = ((d.name.lower().replace("_", "-"), d.version) for d in distributions())
    files = (file for folder in _OUR_CODE for file in sorted(folder.glob("*.py")))
    libraries = sorted(pair for pair in found if pair[0] in _LIBRARIES)
    return text_id(repr((libraries, [file.read_bytes() for file in files])))


def _export(opening: OpenRequest, order: Order, folder: Path, route: tuple[str, ...]) -> None:
    bench = opening.bench
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    ended = bench.run_helper(_EXPORTER, folder, *_arguments(opening), *route, warm=_PRELOADED)
    if not ended.ok:
        bench.log += ended.output.splitlines()[-200:]
        if ended.code in _REASONS and not ended.exceeded:
            raise NotChecked(_REASONS[ended.code], ended.summary)
        message = f"PyTorch cannot load, run or export the {order.part} of {order.repo}"
        raise NotChecked(Reason.MODEL, f"{message}: {exception_in(ended)}")


def _sensitivity(opening: OpenRequest, key: str, data: DataSet, bench: Workbench) -> Sensitivity:
    """Kept like an export, since it takes longer than one and is as much PyTorch's alone."""
    key = text_id(repr((key, [zlib.crc32(tensor.tobytes()) for tensor in data.inputs])))
    exports = KeptExports(bench.workdir)
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        file = Path(folder, _SPREADS)
        if exports.restore(key, file.parent):
            spreads = pickle.loads(file.read_bytes())
        else:
            arguments = _arguments(opening)
            spreads = spreads_in(
                exchange(_EXPORTER, arguments, data.inputs, bench, warm=_PRELOADED)
            )
            if spreads:
                file.write_bytes(pickle.dumps(spreads))
                exports.keep(key, file.parent, [_SPREADS])
    return sensitivity_from(spreads, data, opening.settings)


# No file of a user's has it: the Hub source names it.
FRONTEND = Frontend((), open_part, role="program")
