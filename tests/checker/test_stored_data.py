"""The quirks of real archives."""

import numpy as np
import pytest

from tests.support.models import tensor_bytes, write_set
from tests.support.servers import pointer_to
from zoo_checker.sources.files import is_model
from zoo_checker.verification.matching import IllFormed, names_by_alias
from zoo_checker.verification.stored import find_sets
from zoo_checker.verification.tensors import Interface, Slot


def full(number, size=2):
    return np.full(size, number, np.float32)


def interface(inputs="x", outputs="ab", shape=(2,)):
    def slots(names):
        return tuple(Slot(name, np.dtype(np.float32), shape) for name in names)

    return Interface(slots(inputs), slots(outputs))


def read(folder, model=None):
    (found,) = find_sets([folder])
    data = found.read(model or interface())
    return [tensor.flat[0] for tensor in data.inputs], [tensor.flat[0] for tensor in data.outputs]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["a", "b"], [0, 1]),
        (["b", "a"], [1, 0]),
        (["", ""], [0, 1]),
        (["wrong", "worse"], [0, 1]),
        (["b", "b"], [0, 1]),
        (["b", ""], [1, 0]),
        (["surplus", "b", "a"], [2, 1]),
        (["", "", ""], [0, 1]),
    ],
)
def test_outputs_match_by_name_if_sound_and_else_by_position(tmp_path, names, expected):
    outputs = [(name, full(number)) for number, name in enumerate(names)]
    write_set(tmp_path / "test_data_set_0", [full(9)], outputs)
    assert read(tmp_path) == ([9], expected)


def test_names_that_contradict_the_shapes_are_not_sound(tmp_path):
    write_set(tmp_path, [], [("b", full(0, 2)), ("a", full(1, 3))])
    outputs = (Slot("a", np.dtype(np.float32), (2,)), Slot("b", np.dtype(np.float32), (3,)))
    assert read(tmp_path, Interface((), outputs)) == ([], [0, 1])


def test_output_10_comes_after_output_2(tmp_path):
    write_set(tmp_path, [full(0)], [full(number) for number in range(13)])
    assert read(tmp_path, interface(outputs="abcdefghijklm"))[1] == list(range(13))


def test_input_1_without_input_0_serves_only_a_model_with_one_input(tmp_path):
    write_set(tmp_path, [full(0), full(7)], [full(1), full(2)])
    (tmp_path / "input_0.pb").unlink()
    assert read(tmp_path) == ([7], [1, 2])
    with pytest.raises(IllFormed, match=r"has 1 input\(s\), but the model takes 2"):
        read(tmp_path, interface(inputs="xy"))


def test_macos_twins_are_not_data(tmp_path):
    data = write_set(tmp_path / "test_data_set_0", [full(9)], [full(1), full(2)])
    (data / "._input_0.pb").write_bytes(b"\0\5\26\7")
    (tmp_path / "._test_data_set_0").write_bytes(b"\0\5\26\7")
    assert read(tmp_path) == ([9], [1, 2])


def test_npz_with_an_extra_leading_axis(tmp_path):
    np.savez(tmp_path / "test_data_0.npz", inputs=[full(9)], outputs=[full(1), full(2)])
    assert read(tmp_path) == ([9], [1, 2])


def test_npz_keyed_by_name_where_an_output_has_another_key(tmp_path):
    np.savez(tmp_path / "io.npz", b=full(2), Add_26=full(1), x=full(9))
    assert read(tmp_path) == ([9], [1, 2])


def test_npz_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "io.npz", x=np.array([{}], object))
    with pytest.raises(IllFormed, match=r"io\.npz is not a sound"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (tensor_bytes(full(1, 3)), r"output_1\.pb holds float32\[3\].*'b' as float32\[2\]"),
        (tensor_bytes(np.ones(2)), r"output_1\.pb holds float64\[2\]"),
        (tensor_bytes(full(1))[:-3], r"output_1\.pb is not a sound tensor"),
        (b"", r"output_1\.pb is not a sound tensor"),
        (pointer_to(b"data"), r"output_1\.pb is a Git LFS pointer"),
        (None, r"has 1 output\(s\), but the model gives 2"),
    ],
)
def test_an_ill_formed_set_is_named(tmp_path, content, complaint):
    write_set(tmp_path, [full(0)], [full(1)])
    if content is not None:
        (tmp_path / "output_1.pb").write_bytes(content)
    with pytest.raises(IllFormed, match=complaint):
        read(tmp_path)


def test_every_folder_of_tensors_is_a_set_unless_it_has_a_model_of_its_own(tmp_path):
    for name in ("test_0", "test_data_set_1b", "other_case"):
        write_set(tmp_path / name, [full(0)], [full(1)])
    (tmp_path / "other_case" / "model.onnx").touch()
    found = find_sets([tmp_path, tmp_path / "test_0"], is_model)
    assert [data.name for data in found] == ["test_0", "test_data_set_1b"]


def test_files_may_be_named_after_their_tensors(tmp_path):
    for name, number in (("input_x", 9), ("output_z", 1), ("output_b", 2)):
        np.save(tmp_path / f"{name}.npy", full(number))
    assert read(tmp_path, interface(outputs="zb")) == ([9], [1, 2])


@pytest.mark.parametrize(
    ("names", "is_known", "found"),
    [
        ("output_0 output_1", False, {}),
        ("output_0 output_1", True, {"output_1": "y", "output_0": "z"}),
        ("output_0 output_1 y z", True, {}),
        ("output_0", True, {}),
    ],
)
def test_aliases_count_only_where_they_can_mean_nothing_else(names, is_known, found):
    slots = [Slot("y", None, None, alias="output_1"), Slot("z", None, None, alias="output_0")]
    assert names_by_alias(names.split(), slots, is_known=is_known) == found
