"""MLIR in any dialect that IREE takes. There is nothing to import, and no reference but stored."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from zoo_checker.errors import NotChecked
from zoo_checker.frontends.mlir.flag_file import FLAG_FILE, FlagFile, FlaggedSet
from zoo_checker.frontends.model import Frontend, Model, OpenRequest
from zoo_checker.lfs import refuse_pointer
from zoo_checker.results import Reason
from zoo_checker.toolchain.failures import answered, is_our_problem
from zoo_checker.toolchain.tensor_files import element_type
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.stored import looks_like_data
from zoo_checker.verification.tensors import DataSet, Interface, Shapes, Slot

_DESCRIBER = Path(__file__).with_name("describe_functions.py")
_WEIGHTS_CHECK = Path(__file__).with_name("check_weights.py")
_PARAMETERS_CHECK = Path(__file__).with_name("check_parameters.py")
_UNREADABLE = _CUT_OFF = _UNFIT = 3
_TENSOR = re.compile(r"tensor<(?P<sizes>(?:[\d?]+x)*)(?P<element>[\w<>]+)(?:,.*)?>")
_TORCH_TENSOR = re.compile(r"!torch\.vtensor<\[(?P<sizes>[\d?,]*)\],(?P<element>[\w<>]+)>")


@dataclass(frozen=True, kw_only=True)
class MlirModel(Model):
    flags: FlagFile | None = None

    def copy_flag_file(self, folder: Path) -> Mapping[Path, str] | None:
        return self.flags.copy_to(folder) if self.flags else None

    def import_to_mlir(self, bench: Workbench, static_shapes: Shapes | None) -> None:
        # Not a link, since whoever keeps the folder may edit it.
        shutil.copyfile(self.path, bench.folder / self.mlir_file)

    def doubt_the_model(self, bench: Workbench) -> None:
        ended = bench.run_helper(_WEIGHTS_CHECK, bench.folder / self.mlir_file)
        if answered(ended, _WEIGHTS_CHECK).code == _CUT_OFF:
            raise NotChecked(Reason.MODEL, f"{self.path} has lost weights: {ended.summary}")

    def doubt_the_refusal(self, complaint: str, data: DataSet, bench: Workbench) -> None:
        if not (self.flags and self.flags.parameters):
            return
        files = (f"{scope or '='}{file}" for scope, file in self.flags.parameters)
        ended = bench.run_helper(
            _PARAMETERS_CHECK, bench.folder / self.mlir_file, complaint, *files
        )
        if answered(ended, _PARAMETERS_CHECK).code == _UNFIT:
            raise NotChecked(Reason.MODEL, f"the parameters of {self.path}: {ended.summary}")


def open_mlir(opening: OpenRequest) -> Model:
    path, bench = opening.path, opening.bench
    refuse_pointer(path, Reason.MODEL)
    flags = _flag_file(path) if opening.owns_data else None
    functions = _functions(path, bench)
    name = _chosen(list(functions), flags, path)
    sides = zip(("input", "output"), functions[name], strict=True)
    inputs, outputs = (tuple(_slot(f"{r}_{n}", t) for n, t in enumerate(ts)) for r, ts in sides)
    if not outputs:
        raise NotChecked(Reason.MODEL, f"@{name} in {path} returns nothing to check")
    model = MlirModel(
        path=path,
        function=name,
        interface=Interface(inputs, outputs),
        mlir_file=f"model{path.suffix.lower()}",
    )
    if flags is None:
        return model
    for flag in flags.ignored:
        bench.note(f"--{flag} in {FLAG_FILE} is not used")
    named = {file.name for file in flags.tensor_files}
    if unused := [n for n in looks_like_data(path.parent, lambda _: False) if n not in named]:
        bench.note(f"{', '.join(unused[:3])} was not used, as {FLAG_FILE} gives the data")
    for _, file in flags.parameters:
        if not file.is_file():
            raise NotChecked(Reason.MODEL, f"{flags.path} needs the missing {file}")
        refuse_pointer(file, Reason.MODEL)
    return replace(
        model,
        flags=flags,
        tolerances_by_type=flags.tolerances,
        companions=tuple(file for _, file in flags.parameters),
        run_flags=tuple(f"--parameters={scope}{file}" for scope, file in flags.parameters),
        data_sets=(FlaggedSet(FLAG_FILE, flags.path, (flags.path, *flags.tensor_files)),),
    )


def _flag_file(model: Path) -> FlagFile | None:
    path = model.with_name(FLAG_FILE)
    return FlagFile.read(path) if path.exists() else None


def _functions(path: Path, bench: Workbench) -> dict[str, list[list[str]]]:
    described = bench.folder / "functions.json"
    ended = bench.run_helper(_DESCRIBER, path, described, warm=True)
    if not ended.ok and ended.code != _UNREADABLE and is_our_problem(ended):
        raise NotChecked(Reason.TOOLCHAIN, f"{path} could not be read here: {ended.summary}")
    if not ended.ok:
        what = "is not MLIR that" if ended.code == _UNREADABLE else "is too much for what"
        raise NotChecked(
            Reason.MODEL, f"{path} {what} the installed IREE can read: {ended.summary}"
        )
    functions: dict[str, list[list[str]]] = json.loads(described.read_bytes())
    described.unlink()
    return functions


def _chosen(names: list[str], flags: FlagFile | None, path: Path) -> str:
    asked = flags.values("function")[-1:] if flags else []
    name = next(iter(asked or (names if len(names) == 1 else ["main"])))
    if name not in names:
        raise NotChecked(
            Reason.MODEL,
            f"{path} has no public function {name!r}, only {names}; "
            f"choose one with --function=NAME in {FLAG_FILE}",
        )
    return name


def _slot(name: str, mlir_type: str) -> Slot:
    found = _TENSOR.fullmatch(mlir_type) or _TORCH_TENSOR.fullmatch(mlir_type)
    dtype = element_type(found["element"]) if found else None
    if not found or dtype is None:
        return Slot(name, None, None, mlir_type)
    shape = tuple(None if s == "?" else int(s) for s in re.findall(r"\d+|\?", found["sizes"]))
    return Slot(name, dtype, shape, is_signless=bool(re.fullmatch(r"i(?!1$)\d+", found["element"])))


def _companions(path: Path) -> Sequence[Path]:
    flags = _flag_file(path)
    named = (flags.path, *flags.tensor_files, *(f for _, f in flags.parameters)) if flags else ()
    return [file for file in named if file.is_relative_to(path.parent)]


FRONTEND = Frontend((".mlir", ".mlirbc"), open_mlir, role="product", companions=_companions)
