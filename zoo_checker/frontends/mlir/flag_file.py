"""run_module_io_flags.txt, in which iree-test-suites lists a case's inputs and outputs."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from zoo_checker.config.settings import Tolerance
from zoo_checker.config.values import tolerance
from zoo_checker.errors import NotChecked
from zoo_checker.results import Reason
from zoo_checker.toolchain.tensor_files import bits_of, element_type, from_raw_bytes, require_size
from zoo_checker.verification.headers import outline_of
from zoo_checker.verification.matching import IllFormed, Stored, data_set_of
from zoo_checker.verification.stored import StoredSet, reading, stored_in
from zoo_checker.verification.tensors import DataSet, Interface, Slot, Tensor, is_exact

FLAG_FILE = "run_module_io_flags.txt"
_COPIES = "flag_files"
_VALUE = re.compile(r"(?P<sizes>(?:\d+x)*)(?P<element>\w+)(?:=(?P<content>.*))?")
# iree-run-module's flag for each type's atol, and its default.
_THRESHOLDS = {
    "float16": ("expected_f16_threshold", 1e-3),
    "bfloat16": ("expected_bf16_threshold", 1e-2),
    "float32": ("expected_f32_threshold", 1e-4),
    "float64": ("expected_f64_threshold", 1e-4),
}
_OCTAL = re.compile(r"[+-]?0\d+")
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
            stored = _stored(value, file.path.parent)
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


def _stored(value: str, folder: Path) -> Stored:
    if value.startswith("@"):
        return stored_in(folder / value[1:])
    found = _VALUE.fullmatch(value)
    dtype = element_type(found["element"]) if found else None
    if not found or dtype is None:
        raise ValueError("it is not like 3x4xf32=@input_0.bin")
    shape, content = tuple(map(int, found["sizes"].split("x")[:-1])), found["content"] or "0"
    if content.startswith("@"):
        return _in_raw_file(folder / content[1:], shape, dtype)
    words = re.findall(r"[^\s,\[\]]+", content)
    typed = _numbers(words, dtype)
    # A view without memory of its own, where one number is to fill the shape.
    tensor = np.broadcast_to(typed[0], shape) if typed.size == 1 else typed.reshape(shape)
    # Rules 1 took octal for decimal, and rounded what no int64 holds.
    is_odd = (abs(_integer(w)) >= (8 if _OCTAL.fullmatch(w) else 2**63) for w in words)
    return Stored(value, 0, "", tensor, tensor.copy, is_exact(dtype) and any(is_odd))


def _in_raw_file(file: Path, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Stored:
    require_size(file.stat().st_size, shape, dtype)
    load = reading(file)(lambda: from_raw_bytes(file.read_bytes(), shape, dtype))
    return Stored(str(file), 0, "", outline_of(shape, dtype), load)


def _numbers(words: list[str], dtype: np.dtype[Any]) -> Tensor:
    # For these types, iree-run-module takes a word of the right length for the element's bytes.
    as_bytes = re.compile(f"[0-9a-fA-F]{{{2 * dtype.itemsize}}}")
    if (bits_of(dtype) == 4 or dtype.kind == "c") and any(map(as_bytes.fullmatch, words)):
        raise ValueError("iree-run-module would read that as bytes; give the values as @FILE")
    if not is_exact(dtype):
        with np.errstate(over="ignore"):
            return np.array([float(word) for word in words]).astype(dtype)
    # As Python's integers, since numpy would make floats of large ones beside small ones.
    numbers, bits = list(map(_integer, words)), 1 if dtype == np.bool_ else bits_of(dtype)
    if not all(-(2 ** (bits - 1)) <= number < 2**bits for number in numbers):
        raise ValueError(f"a value does not fit {bits} bit(s)")
    return np.array([number % 2**bits for number in numbers], np.uint64).astype(dtype)


def _integer(word: str) -> int:
    """As C reads it, and so iree-run-module."""
    return int(word, 8 if _OCTAL.fullmatch(word) else 0)
