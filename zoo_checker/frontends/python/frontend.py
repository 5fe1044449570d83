"""Functions in a Python file, each of which builds an ONNX model or a PyTorch module."""

import json
import re
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from zoo_checker.config.settings import DefaultTolerance, Settings, Tolerance
from zoo_checker.errors import NotChecked, SetupError
from zoo_checker.frontends.exchange import exchange, proves_nothing, spreads_in
from zoo_checker.frontends.model import (
    Entry,
    Frontend,
    Model,
    OpenRequest,
    Sensitivity,
    how_to_install,
)
from zoo_checker.frontends.onnx.frontend import open_onnx
from zoo_checker.frontends.python.warm_torch import mentions_torch, warm_torch
from zoo_checker.processes.child import Exit, Limits, run
from zoo_checker.processes.warm import Program
from zoo_checker.results import Reason, Reference
from zoo_checker.toolchain.signatures import whole_exception
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.spread import Spread
from zoo_checker.verification.stored import StoredSet, find_sets, read_tensor
from zoo_checker.verification.tensors import DataSet, Interface, Shapes, Slot, Tensor

_RUNNER = Path(__file__).with_name("run_cases.py")
_IMPORTER = Path(__file__).with_name("import_torch.py")
_CHANGES_STATE = 3
_LISTING_LIMITS = Limits(seconds=300)
_OF_THE_EXTRA = ("'torch'", "'onnxscript'", "'iree.turbine'")
# Eager PyTorch rounds after every operator, and IREE only after what it has fused.
_NARROW_TOLERANCES = {"fp16": 1e-2, "bf16": 5e-2}


@dataclass(frozen=True, kw_only=True)
class TorchModel(Model):
    route: str

    def import_to_mlir(self, bench: Workbench, static_shapes: Shapes | None) -> None:
        for file in (self.path, _IMPORTER):
            shutil.copyfile(file, bench.folder / file.name)
        command = ["python3", _IMPORTER.name, self.route, self.path.name, self.mlir_file]
        ended = bench.attempt(command)
        if ended.code == _CHANGES_STATE:
            raise NotChecked(Reason.UNSUPPORTED, ended.summary)
        if not ended.ok and (hint := _missing_extra(ended)):
            raise NotChecked(Reason.TOOLCHAIN, f"{ended.summary}{hint}")
        bench.require(_IMPORTER.name, ended, product=self.mlir_file)


def list_cases(path: Path) -> list[Entry]:
    with tempfile.TemporaryDirectory() as folder:
        ended = run([sys.executable, "-P", _RUNNER, folder, path], _LISTING_LIMITS)
        listed = Path(folder, "cases.json")
        if not ended.ok or not listed.exists():
            raise SetupError(f"{path} cannot be run: {ended.summary}{_missing_extra(ended)}")
        entries = [Entry(name, tuple(tags)) for name, tags in json.loads(listed.read_bytes())]
    if not entries:
        raise SetupError(f"{path} marks no function with @case (from zoo_runner import case)")
    return entries


def open_case(opening: OpenRequest) -> Model:
    folder = opening.bench.folder / "built"
    _build(opening, folder)
    model = open_built(opening, folder, partial(_sensitivity, opening))
    if not model.postprocess_source:
        return model
    modules = json.loads((folder / "case.json").read_bytes())["modules"]
    files = (opening.path, *(opening.path.parent / name for name in modules))
    return replace(model, postprocess=partial(_postprocess, opening), postprocess_files=files)


def open_built(
    opening: OpenRequest, folder: Path, sensitivity: Callable[[DataSet, Workbench], Sensitivity]
) -> Model:
    """Opens what a helper has built: a model, its data set, and case.json."""
    settings, bench = opening.settings, opening.bench
    about: dict[str, Any] = defaultdict(
        lambda: None, json.loads((folder / "case.json").read_bytes())
    )
    data_sets = tuple(find_sets([folder]))
    if (folder / "model.onnx").exists():
        model: Model = open_onnx(replace(opening, path=folder / "model.onnx"))
    else:
        warm = bench.interpreters["python3"] = warm_torch(bench.tools)
        variables = (f"{name}={value}" for name, value in warm.variables)
        bench.programs["python3"] = ("env", *variables, sys.executable)
        interface = _interface_of(data_sets[0])
        model = TorchModel(
            path=folder / "model.pt2", function="main", interface=interface, route=settings.mode
        )
    if about["eager"] and (nothing := proves_nothing(_tensors(data_sets[0], "output"))):
        raise NotChecked(Reason.REFERENCE, f"PyTorch gives only {nothing}, which proves nothing")
    least = _NARROW_TOLERANCES.get(settings.dtype or "") if about["identity"] else None
    rtol, atol = (max(about[k] or 0, least) if least else about[k] for k in ("rtol", "atol"))
    has_own = about["rtol"] is not None or about["atol"] is not None
    return replace(
        model,
        data_sets=data_sets,
        stored_by=Reference.PYTORCH if about["eager"] else Reference.STORED,
        identity=about["identity"],
        converters=("onnxscript",) if about["eager"] and not isinstance(model, TorchModel) else (),
        tolerance=(Tolerance if has_own else DefaultTolerance)(
            rtol, atol, about["int_tolerance"] or 0
        ),
        sensitivity_by=sensitivity if about["eager"] or isinstance(model, TorchModel) else None,
        postprocess_source=about["postprocess"],
        postprocess_uses=about["uses"],
        dimensions=about["dimensions"] or {},
    )


def _warmth(opening: OpenRequest) -> Program | bool:
    return mentions_torch(opening.path) and warm_torch(opening.bench.tools)


def _build(opening: OpenRequest, folder: Path) -> None:
    settings, bench = opening.settings, opening.bench
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    work = (str(opening.entry), "build", settings.mode, settings.dtype or "")
    ended = bench.run_helper(_RUNNER, folder, opening.path, *work, warm=_warmth(opening))
    if not ended.ok or not (folder / "case.json").exists():
        bench.log += ended.output.splitlines()[-200:]
        why = "it ended the program" if ended.ok else exception_in(ended)
        message = f"{opening.entry} in {opening.path} could not be built: {why}"
        raise NotChecked(Reason.MODEL, message + _missing_extra(ended))


def _sensitivity(opening: OpenRequest, data: DataSet, bench: Workbench) -> Sensitivity:
    dtype = opening.settings.dtype or ""
    work = (opening.path, str(opening.entry), "spread", dtype)
    spreads = spreads_in(exchange(_RUNNER, work, data.inputs, bench, warm=_warmth(opening)))
    return sensitivity_from(spreads, data, opening.settings)


def sensitivity_from(
    spreads: Sequence[Spread] | None, data: DataSet, settings: Settings
) -> Sensitivity:
    is_narrow = settings.dtype in _NARROW_TOLERANCES or any(x.itemsize < 4 for x in data.outputs)
    return Sensitivity(spreads, is_narrow=is_narrow)


def _postprocess(
    opening: OpenRequest, outputs: Sequence[Tensor], bench: Workbench
) -> tuple[Tensor, ...]:
    work = (opening.path, str(opening.entry), "postprocess")
    ended, processed = exchange(_RUNNER, work, outputs, bench, warm=_warmth(opening))
    if not ended.ok:
        why = exception_in(ended)
        raise NotChecked(Reason.DATA, f"the postprocess of {opening.entry} failed: {why}")
    return processed


def _tensors(data_set: StoredSet, role: str) -> list[Tensor]:
    count = sum(file.name.startswith(role) for file in data_set.files)
    return [read_tensor(data_set.location / f"{role}_{n}.pb")[1] for n in range(count)]


def _interface_of(data_set: StoredSet) -> Interface:
    def slots(role: str) -> tuple[Slot, ...]:
        tensors = enumerate(_tensors(data_set, role))
        return tuple(Slot(f"{role}_{n}", tensor.dtype, tensor.shape) for n, tensor in tensors)

    return Interface(slots("input"), slots("output"))


def exception_in(ended: Exit) -> str:
    """PyTorch's messages run to many lines, of which the last says least."""
    error = whole_exception(re.sub(r"\x1b\[[0-9;]*m", "", ended.output))
    return error if "Traceback" in ended.output and not ended.exceeded else ended.summary


def _missing_extra(ended: Exit) -> str:
    said = (
        ended.output.rpartition("ModuleNotFoundError")[2]
        if "ModuleNotFound" in ended.output
        else ""
    )
    return f"; {how_to_install('torch')}" if any(name in said for name in _OF_THE_EXTRA) else ""


FRONTEND = Frontend((".py",), open_case, role="program", entries=list_cases)
