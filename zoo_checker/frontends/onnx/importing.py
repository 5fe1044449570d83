"""The import stage: from an ONNX model to MLIR, with IREE's importer or torch-mlir's."""

import math
from pathlib import Path

import onnx
from onnx import external_data_helper

from zoo_checker.config.settings import Settings
from zoo_checker.errors import NotChecked, SetupError
from zoo_checker.frontends.model import Imported
from zoo_checker.frontends.onnx.graphs import DEFAULT_DOMAINS, all_tensors, arguments
from zoo_checker.frontends.onnx.model import Graph, load_proto
from zoo_checker.processes.child import Exit
from zoo_checker.results import Reason
from zoo_checker.toolchain.commands import MLIR_FILE
from zoo_checker.toolchain.failures import gave_no_answer, is_our_problem
from zoo_checker.toolchain.locate import IMPORT
from zoo_checker.toolchain.signatures import whole_exception
from zoo_checker.toolchain.torch_mlir import IMPORTER, OPTIMIZER, TO_LINALG, locate_torch_mlir
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.tensors import Shapes

MODEL_FILE = "model.onnx"
# The version that IREE's own CI imports at. Many older operators do not lower.
OPSET = 17
UPGRADE_FLAG = "--opset-version"
# As MLIR text, weights take twice their size, and compiling them six times.
EXTERNAL_FROM_BYTES = 256 << 20
PROTOBUF_LIMIT_BYTES = 2**31 - (64 << 20)
_PARAMETERS_FILE = "model_params.irpa"
_LARGE_FLAG = "--large-model"
# In elements: the importer's own threshold.
_LEAST_PARAMETER = 100
UPGRADER = Path(__file__).with_name("upgrade_opset.py")
_LOADING_CHECK = Path(__file__).with_name("check_loading.py")


def parameter_flags(model: Graph, settings: Settings) -> tuple[str, ...]:
    """For the runtime, if the weights stay outside the module. Only IREE's importer can do that."""
    is_external = model.size >= EXTERNAL_FROM_BYTES and not settings.torch_mlir
    return (f"--parameters=model={_PARAMETERS_FILE}",) if is_external else ()


def import_model(
    model: Graph, bench: Workbench, static_shapes: Shapes | None, settings: Settings
) -> Imported:
    upgrade = any(domain in DEFAULT_DOMAINS and version < OPSET for domain, version in model.opsets)
    cannot_upgrade = f"imported as it is, since onnx cannot upgrade it to opset {OPSET}"
    _place_model(model, bench.folder / MODEL_FILE, static_shapes, upgrade)
    command = _command(model, bench, settings)
    if _LARGE_FLAG in command:
        _place_weights(model, bench.folder)
    if upgrade and model.size >= PROTOBUF_LIMIT_BYTES:
        upgrade = False
        ended = bench.run_onnx_helper(UPGRADER, MODEL_FILE, str(OPSET))
        if gave_no_answer(ended):
            raise NotChecked(Reason.TOOLCHAIN, f"onnx could not upgrade it here: {ended.summary}")
        if not ended.ok:
            bench.note(cannot_upgrade)

    ended, rejection = _attempt([*command, UPGRADE_FLAG, str(OPSET)] if upgrade else command, bench)
    if upgrade and rejection:
        upgrade = False
        bench.note(cannot_upgrade)
        bench.forget_last_command()
        ended, rejection = _attempt(command, bench)
    if rejection:
        raise NotChecked(Reason.MODEL, f"onnx rejects {model.path}: {rejection}")
    bench.require(command[0], ended, product=command[3])
    if settings.torch_to_linalg:
        bench.run([OPTIMIZER, command[3], "-o", MLIR_FILE, *TO_LINALG], product=MLIR_FILE)
    return Imported(was_upgraded=upgrade)


def _command(model: Graph, bench: Workbench, settings: Settings) -> list[str]:
    command = [IMPORT, MODEL_FILE, "-o", MLIR_FILE]
    if settings.torch_mlir:
        try:
            found = locate_torch_mlir(Path(settings.torch_mlir), to_linalg=settings.torch_to_linalg)
        except SetupError as error:
            raise NotChecked(Reason.TOOLCHAIN, str(error)) from error
        bench.programs |= found.programs
        product = "model.torch.mlir" if settings.torch_to_linalg else MLIR_FILE
        command = [IMPORTER, MODEL_FILE, "-o", product]
    if model.run_flags:
        command += ["--externalize-params", "--save-params-to", _PARAMETERS_FILE]
        if model.size >= PROTOBUF_LIMIT_BYTES:
            return [*command, _LARGE_FLAG]
    if model.companions:
        command += ["--data-dir", str(_from(bench.folder, model.path.parent))]
    return command


def _place_weights(model: Graph, folder: Path) -> None:
    """For a large model the importer's --data-dir fails, and onnx reads through no link."""
    model.copy_companions(folder)
    # Nor does it load the tensors that it does not make parameters of.
    proto = load_proto(folder / MODEL_FILE)
    parameters = {t.name for t in proto.graph.initializer if math.prod(t.dims) >= _LEAST_PARAMETER}
    for tensor in all_tensors(proto):
        if tensor.data_location == onnx.TensorProto.EXTERNAL and tensor.name not in parameters:
            external_data_helper.load_external_data_for_tensor(tensor, str(folder))
            tensor.data_location = onnx.TensorProto.DEFAULT
            tensor.ClearField("external_data")
    (folder / MODEL_FILE).unlink()
    (folder / MODEL_FILE).write_bytes(proto.SerializeToString())


def _attempt(command: list[str], bench: Workbench) -> tuple[Exit, str | None]:
    """Runs the importer. Also returns why onnx alone rejects the model, if both fail."""
    ended = bench.attempt(command)
    if ended.ok or ended.exceeded or is_our_problem(ended):
        return ended, None
    alone = bench.run_onnx_helper(_LOADING_CHECK, *command[1:])
    if alone.ok:
        return ended, None
    if gave_no_answer(alone):
        message = f"the import failed, and onnx could not be asked about the model: {alone.summary}"
        raise NotChecked(Reason.TOOLCHAIN, message)
    return ended, whole_exception(alone.output) or alone.summary


def _place_model(model: Graph, place: Path, static_shapes: Shapes | None, upgrade: bool) -> None:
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
