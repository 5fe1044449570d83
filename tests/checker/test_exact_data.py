"""Test data is read exactly, and refused by its size before it is read."""

import zipfile

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import external_data_helper, numpy_helper

from tests.support.models import X, write_passing_case
from zoo_checker.execution.cluster.parcel import pack
from zoo_checker.frontends.mlir.flag_file import FLAG_FILE, FlaggedSet
from zoo_checker.sources.case import Case
from zoo_checker.toolchain.tensor_files import raw_bytes
from zoo_checker.verification.given import given_inputs
from zoo_checker.verification.matching import IllFormed
from zoo_checker.verification.stored import find_sets, read_tensor
from zoo_checker.verification.tensors import Interface, Slot


def taking(dtype):
    return Interface((Slot("x", np.dtype(dtype), None),), ())


def flagged(folder, value, dtype):
    (folder / FLAG_FILE).write_text(f"--input={value}")
    return FlaggedSet("", folder / FLAG_FILE, ()).read(taking(dtype)).inputs[0]


def sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)


@pytest.mark.parametrize(
    ("value", "dtype", "expected"),
    [
        ("2xui64=9223372036854775809 1", np.uint64, [2**63 + 1, 1]),
        ("2xi64=18446744073709551613 -2", np.int64, [-3, -2]),
        ("2xi8=-1 255", np.uint8, [255, 255]),
        ("3xi32=010 -0x10 0", np.int32, [8, -16, 0]),
        ("3xi4=-8 7 9", ml_dtypes.int4, [-8, 7, -7]),
        ("2xi4=-1 9", ml_dtypes.uint4, [15, 9]),
        ("2xi1=1 0", bool, [True, False]),
    ],
)
def test_the_integers_of_a_flag_file_are_exact(tmp_path, value, dtype, expected):
    assert flagged(tmp_path, value, dtype).tolist() == expected


@pytest.mark.parametrize(
    ("value", "dtype", "why"),
    [
        ("i4=-9", ml_dtypes.int4, "does not fit"),
        ("i8=-129", np.int8, "does not fit"),
        ("2xi4=03", ml_dtypes.int4, "as bytes"),
        ("cf64=0000004000000000", np.complex64, "as bytes"),
        ("f32=1\n--flagfile=more.txt", np.float32, "has a --flagfile"),
    ],
)
def test_what_iree_run_module_would_read_otherwise_is_refused(tmp_path, value, dtype, why):
    with pytest.raises(IllFormed, match=why):
        flagged(tmp_path, value, dtype)


@pytest.mark.parametrize(
    ("names", "values"), [(("input_1", "input_2"), [0, 1]), (("input_1", "input_0"), [1, 0])]
)
def test_numbers_that_match_some_names_by_chance_go_by_position(tmp_path, names, values):
    np.savez(tmp_path / "io.npz", input_0=0, input_1=1)
    interface = Interface(tuple(Slot(name, np.dtype(int), ()) for name in names), ())
    assert list(find_sets([tmp_path])[0].read(interface).inputs) == values


def test_given_integers_are_exact():
    given = given_inputs(taking(np.uint64).inputs, {"x": f"{2**63 + 1},1"})
    assert given["x"].tolist() == [2**63 + 1, 1]


def test_any_true_byte_reaches_iree_as_one(tmp_path):
    np.save(tmp_path / "input_0.npy", np.array([0, 2, 255], np.uint8).view(bool))
    assert raw_bytes(find_sets([tmp_path])[0].read(taking(bool)).inputs[0]) == b"\0\1\1"


def test_a_huge_file_is_refused_unread(tmp_path, monkeypatch):
    for name in ("input_0.pb", "a.bin"):
        sparse(tmp_path / name, 3 << 30)
    monkeypatch.delattr("pathlib.Path.read_bytes")
    with pytest.raises(IllFormed, match="over the limit of 2 GiB"):
        read_tensor(tmp_path / "input_0.pb")
    with pytest.raises(IllFormed, match="over the limit of 2 GiB"):
        flagged(tmp_path, f"{3 << 30}xi8=@a.bin", np.int8)
    with pytest.raises(IllFormed, match="another number of bytes"):
        flagged(tmp_path, "2xi8=@a.bin", np.int8)


def test_a_damaged_npz_of_any_compression_is_bad_data(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(999))
    with zipfile.ZipFile(tmp_path / "io.npz", "w", zipfile.ZIP_LZMA) as bundle:
        bundle.write(tmp_path / "x.npy", "x.npy")
    content = (tmp_path / "io.npz").read_bytes()
    (tmp_path / "io.npz").write_bytes(content[:50] + b"\xff" * 50 + content[100:])
    with pytest.raises(IllFormed, match="not a sound"):
        find_sets([tmp_path])[0].read(taking(np.int64))


def on_a_worker(model, folder):
    case = Case(id="m/a", location=str(model))
    return pack(case).unpack(case, folder).path


def test_a_worker_gets_the_files_that_hold_a_tensors_values(tmp_path):
    data = write_passing_case(tmp_path / "a") / "test_data_set_0"
    proto = numpy_helper.from_array(X)
    (data / "x.raw").write_bytes(proto.raw_data)
    external_data_helper.set_external_data(proto, "x.raw")
    proto.ClearField("raw_data")
    onnx.save_tensor(proto, data / "input_0.pb")
    model = on_a_worker(tmp_path / "a" / "model.onnx", tmp_path / "worker")
    assert np.array_equal(read_tensor(model.parent / data.name / "input_0.pb")[1], X)


def test_a_worker_gets_what_a_flag_file_names_beside_its_folder(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "model.mlir").touch()
    (tmp_path / "x.bin").write_bytes(b"\7")
    (tmp_path / "a" / "empty").mkdir()
    flagged(tmp_path / "a", "i8=@empty/../../x.bin", np.int8)
    model = on_a_worker(tmp_path / "a" / "model.mlir", tmp_path / "worker" / "scratch")
    assert flagged(model.parent, "i8=@empty/../../x.bin", np.int8) == 7
    assert [path.name for path in (tmp_path / "worker").iterdir()] == ["scratch"]
