"""Finds the data sets stored beside a model, and reads them in the forms that archives use."""

import lzma
import math
import os
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tokenize import TokenError

import onnx
from google.protobuf.message import DecodeError
from onnx import numpy_helper

from zoo_checker.errors import NotChecked
from zoo_checker.lfs import refuse_pointer
from zoo_checker.results import Reason
from zoo_checker.verification.headers import Unread, in_npy, in_npz
from zoo_checker.verification.matching import (
    IllFormed,
    Stored,
    data_set_of,
    names_by_alias,
    require_room,
)
from zoo_checker.verification.tensors import DataSet, Interface, Slot, Tensor, with_plain_booleans

_ROLE = r"(?:(?P<input>input)|(?:expected[_-]?)?output|expected)s?"
_SET_FOLDER = re.compile(r"test_data_set.*", re.IGNORECASE)
_SET_NPZ = re.compile(r"(io|test_data.*)\.npz", re.IGNORECASE)
_TENSOR_FILE = re.compile(
    rf"{_ROLE}(?:[_-]?(?P<number>\d+)|[_-](?P<name>.+))?\.(?:pb|npy)", re.IGNORECASE
)
# A folder or an .npz file with one side of a data set, and a key in an .npz file.
_ONE_SIDE = re.compile(rf"{_ROLE}(?P<rest>[\W_\d].*)?", re.IGNORECASE)
_DATA_SUFFIXES = (".pb", ".npy", ".npz")
_MOST_BYTES_WITHOUT_VALUES = 1 << 14
# In the folder of a data set that was an extra one, so that it is judged as it was.
_EXTRA_MARK = "extra-data-set.txt"
_EXTRA_WORDS = (
    "Zoo Runner chose these inputs. A tolerance set for others is not held against IREE.\n"
)
_UNREADABLE = (
    DecodeError,
    onnx.checker.ValidationError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    TokenError,
    TypeError,
    ValueError,
)

IsModel = Callable[[Path], bool]


@dataclass(frozen=True)
class StoredSet:
    """A data set that has been found but not yet read."""

    name: str
    location: Path
    files: tuple[Path, ...]

    @property
    def external_files(self) -> list[Path]:
        """Those in which its .pb files keep their values."""
        found = []
        for file in (file for file in self.files if file.suffix.lower() == ".pb"):
            with suppress(OSError, DecodeError):
                if file.stat().st_size <= _MOST_BYTES_WITHOUT_VALUES:
                    found += _external_files(onnx.TensorProto.FromString(file.read_bytes()), file)
        return found

    @property
    def telling_names(self) -> list[str]:
        """Those of its files that go to an input or an output by name, and not by number."""
        parts = ((file.name, _TENSOR_FILE.fullmatch(file.name)) for file in self.files)
        return [name for name, found in parts if found and found["name"]]

    @property
    def is_extra(self) -> bool:
        return (self.location / _EXTRA_MARK).is_file()

    def read(self, interface: Interface) -> DataSet:
        """Raises IllFormed, naming the file, if the set does not fit the model."""
        if self.location.is_file():
            inputs, outputs = _read_npz(self.location, interface)
        else:
            inputs, outputs = self._tensors("input"), self._tensors("output")
        if not inputs and not outputs:
            raise IllFormed(f"{self.location} holds no input_N.pb or output_N.pb")
        data = data_set_of(self.name, inputs, outputs, interface, self.location)
        return replace(data, is_extra=self.is_extra)

    def _tensors(self, role: str) -> list[Stored]:
        found = []
        expected = [file for file in self.files if file.name.lower().startswith("expected")]
        for file in (role == "output" and expected) or self.files:
            parts = _TENSOR_FILE.fullmatch(file.name)
            if parts and bool(parts["input"]) == (role == "input"):
                found.append(stored_in(file, int(parts["number"] or 0), parts["name"] or ""))
        return sorted(found, key=lambda stored: stored.number)


@dataclass(frozen=True)
class SplitSet(StoredSet):
    """A data set whose inputs and outputs have a folder, or an .npz file, each."""

    sides: tuple[Path, Path]

    @property
    def telling_names(self) -> list[str]:
        return [file.name for file in self.files if file.suffix != ".npz"]

    def _tensors(self, role: str) -> list[Stored]:
        side = self.sides[role != "input"]
        if side.is_file():
            return _numbered(side, list(_arrays_in(side).items()))
        files = sorted((file for file in self.files if file.parent == side), key=_in_natural_order)
        return [stored_in(file, number, _name_in(file)) for number, file in enumerate(files)]


def _name_in(file: Path) -> str:
    parts = _TENSOR_FILE.fullmatch(file.name)
    return (parts and parts["name"]) or file.stem


def _in_natural_order(path: Path | str) -> list[str]:
    return [part.zfill(9) for part in re.split(r"(\d+)", str(path))]


def _split_sets(folder: Path, is_model: IsModel) -> list[SplitSet]:
    """Pairs `inputs_npy` with `outputs_npy`, `input.npz` with `expected.npz`, and the like."""
    sides: dict[str, dict[bool, Path]] = defaultdict(dict)
    for entry in sorted(folder.iterdir()):
        if (found := _ONE_SIDE.fullmatch(entry.name)) and _files_of_side(entry, is_model):
            # `expected` sorts first, and outranks the `outputs` that some earlier run left.
            sides[found["rest"] or ""].setdefault(bool(found["input"]), entry)
    pairs = ((pair[True], pair[False]) for pair in sides.values() if len(pair) == 2)
    return [
        SplitSet(
            f"{inputs.name} and {outputs.name}",
            folder,
            (*_files_of_side(inputs, is_model), *_files_of_side(outputs, is_model)),
            (inputs, outputs),
        )
        for inputs, outputs in pairs
    ]


def _files_of_side(side: Path, is_model: IsModel) -> list[Path]:
    if side.suffix == ".npz":
        return [side]
    files = sorted(side.glob("[!.]*")) if side.is_dir() else []
    return [] if any(map(is_model, files)) else [f for f in files if f.suffix in (".pb", ".npy")]


def find_sets(folders: Sequence[Path], is_model: IsModel = lambda _: False) -> list[StoredSet]:
    """The data sets in `folders` and, whatever they are called, in their direct subfolders."""
    sets: dict[Path, StoredSet] = {}
    split = [found for folder in folders for found in _split_sets(folder, is_model)]
    for folder in folders:
        if loose := _tensor_files(folder):
            sets.setdefault(folder, StoredSet("loose files", folder, loose))
        for entry in sorted(folder.iterdir(), key=lambda path: (len(path.name), path.name)):
            if _is_set_folder(entry, is_model):
                sets.setdefault(entry, StoredSet(entry.name, entry, _tensor_files(entry)))
            elif entry.is_file() and _SET_NPZ.fullmatch(entry.name):
                sets.setdefault(entry, StoredSet(entry.name, entry, (entry,)))
    halves = {side for found in split for side in found.sides}
    whole = (found for place, found in sets.items() if place not in halves)
    return _named_apart([*split, *whole])


def _named_apart(sets: list[StoredSet]) -> list[StoredSet]:
    """A verdict goes by their names, which an archive may use in several of its folders."""
    if len({found.name for found in sets}) == len(sets):
        return sets
    top = os.path.commonpath([found.location.parent for found in sets])
    folders = (s.location.parent if s.name == s.location.name else s.location for s in sets)
    pairs = zip(sets, folders, strict=True)
    return [replace(s, name=str(folder.relative_to(top) / s.name)) for s, folder in pairs]


def looks_like_data(folder: Path, is_model: IsModel) -> list[str]:
    """For telling a user about data that was not used."""
    return sorted(
        entry.name
        for entry in folder.iterdir()
        if _is_set_folder(entry, is_model)
        or (entry.suffix in _DATA_SUFFIXES and entry.name[0] != ".")
    )


def _is_set_folder(entry: Path, is_model: IsModel) -> bool:
    if entry.name.startswith(".") or not entry.is_dir() or not os.access(entry, os.R_OK):
        return False
    # A subfolder with a model is another case, and the data in it is that model's.
    has_model = any(map(is_model, entry.iterdir()))
    return bool(_SET_FOLDER.fullmatch(entry.name) or (_tensor_files(entry) and not has_model))


def write_set(folder: Path, interface: Interface, data: DataSet) -> None:
    """In the zoo's form."""
    folder.mkdir(parents=True, exist_ok=True)
    if data.is_extra:
        (folder / _EXTRA_MARK).write_text(_EXTRA_WORDS, encoding="utf-8")
    sides = {"input": (interface.inputs, data.inputs), "output": (interface.outputs, data.outputs)}
    for role, (slots, tensors) in sides.items():
        for position, tensor in enumerate(tensors):
            proto = numpy_helper.from_array(tensor, slots[position].name)
            (folder / f"{role}_{position}.pb").write_bytes(proto.SerializeToString())


def read_tensor(file: Path) -> tuple[str, Tensor]:
    stored = stored_in(file)
    require_room(stored.tensor.nbytes, file)
    return stored.name, with_plain_booleans(stored.read())


def stored_in(file: Path, number: int = 0, name: str = "") -> Stored:
    """Opens a .pb or .npy file. A tensor's own name outranks `name`."""
    with reading(file):
        refuse_pointer(file, Reason.DATA)
        if file.suffix.lower() == ".npy":
            return _unread(file, str(file), number, name, in_npy(file))
        require_room(file.stat().st_size, file)
        proto = onnx.TensorProto.FromString(file.read_bytes())
        if proto.external_data:
            dtype = onnx.helper.tensor_dtype_to_np_dtype(proto.data_type)
            require_room(math.prod(proto.dims) * dtype.itemsize, file)
        tensor = numpy_helper.to_array(proto, str(file.parent))
        return Stored(str(file), number, proto.name or name, tensor)


def _external_files(proto: onnx.TensorProto, file: Path) -> list[Path]:
    """Not those outside its folder, which onnx refuses to read."""
    places = (Path(entry.value) for entry in proto.external_data if entry.key == "location")
    return [file.parent / p for p in places if not p.is_absolute() and ".." not in p.parts]


@contextmanager
def reading(file: Path) -> Iterator[None]:
    """Makes IllFormed of what is wrong with the file."""
    try:
        yield
    except NotChecked as pointer:
        raise IllFormed(str(pointer)) from pointer
    except _UNREADABLE as error:
        what = ".npz file" if file.suffix.lower() == ".npz" else "tensor"
        detail = str(error).partition(" Failed to reshape")[0]
        raise IllFormed(f"{file} is not a sound {what} ({detail})") from error


def _unread(file: Path, label: str, number: int, name: str, array: Unread) -> Stored:
    return Stored(label, number, name, array.outline, reading(file)(array.load))


def _tensor_files(folder: Path) -> tuple[Path, ...]:
    return tuple(sorted(file for file in folder.iterdir() if _TENSOR_FILE.fullmatch(file.name)))


def _arrays_in(file: Path) -> dict[str, Unread]:
    with reading(file):
        return in_npz(file)


def _numbered(file: Path, items: Sequence[tuple[str, Unread]]) -> list[Stored]:
    return [_unread(file, f"{file}[{key}]", n, key, array) for n, (key, array) in enumerate(items)]


def _read_npz(file: Path, interface: Interface) -> tuple[list[Stored], list[Stored]]:
    arrays = _arrays_in(file)
    if set(arrays) == {"inputs", "outputs"}:
        inputs = _unstacked("inputs", arrays["inputs"], interface.inputs)
        outputs = _unstacked("outputs", arrays["outputs"], interface.outputs)
        return _numbered(file, inputs), _numbered(file, outputs)
    keys, slots = list(arrays), interface.inputs
    input_keys = set(names_by_alias(keys, slots)) or {slot.name for slot in slots}
    if not input_keys <= arrays.keys():
        # The keys then go by role, as in input_0 and output_0.
        keys.sort(key=_in_natural_order)
        input_keys |= {key for key in keys if (role := _ONE_SIDE.fullmatch(key)) and role["input"]}
    return (
        _numbered(file, [(key, arrays[key]) for key in keys if key in input_keys]),
        _numbered(file, [(key, arrays[key]) for key in keys if key not in input_keys]),
    )


def _unstacked(key: str, stack: Unread, slots: Sequence[Slot]) -> list[tuple[str, Unread]]:
    """The early zoo saved a list of tensors under one key, which adds a leading axis."""
    shape = stack.outline.shape
    if shape[:1] != (len(slots),) or (len(slots) == 1 and slots[0].accepts_shape(shape)):
        return [(key, stack)]
    return [(key, stack.row(index)) for index in range(len(slots))]
