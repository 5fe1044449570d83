"""The import stage: from an ONNX model to MLIR, with IREE's importer."""

import re
from pathlib import Path

import onnx

from zoo_checker.errors import NotChecked
from zoo_checker.frontends.onnx.graphs import DEFAULT_DOMAINS, arguments
from zoo_checker.frontends.onnx.model import Model, load_proto
from zoo_checker.processes.child import Exit
from zoo_checker.results import Reason
from zoo_checker.toolchain.commands import MLIR_FILE
from zoo_checker.toolchain.failures import is_our_problem
from zoo_checker.toolchain.locate import IMPORT
from zoo_checker.toolchain.signatures import first_error
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.tensors import Shapes

MODEL_FILE = "model.onnx"
# The version that IREE's own CI imports at. Many older operators do not lower.
OPSET = 17


def import_model(model: Model, bench: Workbench, static_shapes: Shapes | None) -> bool:
    """Leaves MLIR_FILE in the workbench's folder. True if the model's opset was upgraded."""
    upgrade = any(domain in DEFAULT_DOMAINS and version < OPSET for domain, version in model.opsets)
    _place_model(model, bench.folder / MODEL_FILE, static_shapes, upgrade)
    command = [IMPORT, MODEL_FILE, "-o", MLIR_FILE]
    if model.external_data:
        command += ["--data-dir", str(_from(bench.folder, model.path.parent))]

    ended = bench.attempt([*command, "--opset-version", str(OPSET)] if upgrade else command)
    if upgrade and _failed_in_onnx(ended):
        bench.note(f"imported as it is, since onnx cannot upgrade it to opset {OPSET}")
        bench.forget_last_command()
        upgrade, ended = False, bench.attempt(command)
    if _failed_in_onnx(ended):
        raise NotChecked(Reason.MODEL, f"onnx rejects {model.path}: {first_error(ended.output)}")
    bench.require(IMPORT, ended, product=MLIR_FILE)
    return upgrade


def _failed_in_onnx(ended: Exit) -> bool:
    """The importer first has the onnx package load, upgrade and check the model."""
    if ended.ok or ended.exceeded or is_our_problem(ended):
        return False
    return bool(re.search(r"\bin load_onnx_model$", ended.output, re.MULTILINE))


def _place_model(model: Model, place: Path, static_shapes: Shapes | None, upgrade: bool) -> None:
    place.unlink(missing_ok=True)
    # --opset-version looks only at the first opset entry, whatever its domain.
    reorder = upgrade and model.opsets[0][0] not in DEFAULT_DOMAINS
    if static_shapes is None and not reorder:
        place.symlink_to(_from(place.parent, model.path))
        return
    proto = load_proto(model.path)
    proto.opset_import.sort(key=lambda opset: opset.domain not in DEFAULT_DOMAINS)
    if static_shapes is not None:
        _fix_shapes(proto.graph, static_shapes)
    place.write_bytes(proto.SerializeToString())


def _fix_shapes(graph: onnx.GraphProto, shapes: Shapes) -> None:
    """Only the inputs: shape inference works out the rest, where names could be wrong."""
    for argument, shape in zip(arguments(graph), shapes, strict=True):
        for dimension, size in zip(argument.type.tensor_type.shape.dim, shape, strict=False):
            dimension.dim_value = size


def _from(folder: Path, path: Path) -> Path:
    """Relative if inside `folder`, which may later be moved."""
    return path.relative_to(folder) if path.is_relative_to(folder) else path
