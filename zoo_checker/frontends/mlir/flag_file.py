"""run_module_io_flags.txt, in which iree-test-suites lists a case's inputs and outputs."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from zoo_checker.config.settings import Tolerance
from zoo_checker.config.values import tolerance
from zoo_checker.errors import NotChecked
from zoo_checker.frontends.mlir.flag_values import stored_of
from zoo_checker.results import Reason
from zoo_checker.verification.matching import IllFormed, Stored, data_set_of
from zoo_checker.verification.stored import StoredSet
from zoo_checker.verification.tensors import DataSet, Interface, Slot, is_exact

FLAG_FILE = "run_module_io_flags.txt"
_COPIES = "flag_files"
# iree-run-module's flag for each type's atol, and its default.
_THRESHOLDS = {
    "float16": ("expected_f16_threshold", 1e-3),
    "bfloat16": ("expected_bf16_threshold", 1e-2),
    "float32": ("expected_f32_threshold", 1e-4),
    "float64": ("expected_f64_threshold", 1e-4),
}
_RTOL, _DEFAULT_RTOL = "expected_rtol", 1e-5
_KNOWN = (
    *("input", "expected_output", "function", "parameters", "module", _RTOL),
    *(flag for flag, _ in _THRESHOLDS.values()),
)


@dataclass(frozen=True)
class FlagFile:
    path: Path
    flags: tuple[tuple[str, str], ...]

    @staticmethod
    def read(path: Path) -> "FlagFile":
        lines = map(str.strip, path.read_text(encoding="utf-8-sig", errors="replace").splitlines())
        said = (line.partition("=") for line in lines if line and not line.startswith(("#", "//")))
        return FlagFile(path, tuple((key.lstrip("-"), v.strip("\"' ")) for key, _, v in said))

    def values(self, flag: str) -> list[str]:
        return [value for key, value in self.flags if key == flag]

    @property
    def ignored(self) -> list[str]:
        return [key for key, _ in self.flags if key not in _KNOWN]

    @property
    def tolerances(self) -> dict[str, Tolerance]:
        """By element type, for the types that a flag touches: as iree-run-module would judge."""
        return {
            name: Tolerance(self._number(_RTOL, _DEFAULT_RTOL), self._number(flag, default))
            for name, (flag, default) in _THRESHOLDS.items()
            if self.values(flag) or self.values(_RTOL)
        }

    def _number(self, flag: str, default: float) -> float:
        try:
            return [default, *map(tolerance, self.values(flag))][-1]
        except ValueError as error:
            raise NotChecked(Reason.DATA, f"{self.path}: --{flag}: {error}") from error

    @property
    def tensor_files(self) -> tuple[Path, ...]:
        values = (*self.values("input"), *self.values("expected_output"))
        return tuple(self.path.parent / v.partition("@")[2] for v in values if "@" in v)

    @property
    def parameters(self) -> list[tuple[str, Path]]:
        """Each file, after its `scope=` if it has one."""
        parts = (value.rpartition("=") for value in self.values("parameters"))
        return [(scope + equals, self.path.parent / name) for scope, equals, name in parts]

    def copy_to(self, folder: Path) -> dict[Path, str]:
        """Copies it, with the files that it names into a subfolder. Returns their new names."""
        files = dict.fromkeys((*self.tensor_files, *(file for _, file in self.parameters)))
        names = {file: f"{_COPIES}/{n}-{file.name}" for n, file in enumerate(files)}
        for file, name in names.items():
            (folder / _COPIES).mkdir(exist_ok=True)
            shutil.copyfile(file, folder / name)
        lines = []
        for key, value in self.flags:
            head, mark, tail = (
                value.rpartition("=") if key == "parameters" else value.partition("@")
            )
            said = head + mark + names.get(self.path.parent / tail, tail)
            lines.append(f"--{key}={said}\n" if said else f"--{key}\n")
        (folder / FLAG_FILE).write_text("".join(lines), encoding="utf-8")
        return names


@dataclass(frozen=True)
class FlaggedSet(StoredSet):
    def read(self, interface: Interface) -> DataSet:
        file = FlagFile.read(self.location)
        if file.values("flagfile"):
            raise IllFormed(f"{self.location} has a --flagfile; put that file's lines in its place")
        inputs = _tensors(file, "input", interface.inputs)
        outputs = _tensors(file, "expected_output", interface.outputs)
        if len(outputs) > len(interface.outputs):
            raise IllFormed(f"{self.location} expects more outputs than the function has")
        return data_set_of(self.name, inputs, outputs, interface, self.location)


def _tensors(file: FlagFile, flag: str, slots: tuple[Slot, ...]) -> list[Stored]:
    found = []
    for number, value in enumerate(file.values(flag)):
        label = f"{file.path}: --{flag}={value[:80]}"
        if value.endswith("=") and not re.search(r"(^|x)0x", value):
            raise IllFormed(f"{label} gives no values")
        try:
            stored = stored_of(value, file.path.parent)
        except (OSError, ValueError, OverflowError) as error:
            raise IllFormed(f"{label} cannot be read: {error}") from error
        tensor = stored.tensor
        # IREE's `i8` has no sign, so the function's type supplies it.
        dtype = slots[number].dtype if number < len(slots) else None
        is_signless = re.match(r"(\d+x)*i\d", value) and tensor.dtype != np.bool_
        if (
            is_signless
            and dtype is not None
            and is_exact(dtype)
            and dtype.itemsize == tensor.itemsize
        ):
            tensor = tensor.view(dtype) if dtype != np.bool_ else tensor
        found.append(Stored(label, number, "", tensor, stored.load, stored.corrected))
    return found
