import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from tests.support.models import model_of, value
from zoo_checker.config.values import given_input
from zoo_checker.errors import NotChecked
from zoo_checker.frontends.onnx.model import inspect_model
from zoo_checker.verification.blocks import BLOCK
from zoo_checker.verification.generate import generate_inputs, named_sizes
from zoo_checker.verification.given import given_inputs, sizes_fixed_by
from zoo_checker.verification.sizes import CHOICES, concrete_shape
from zoo_checker.verification.tensors import Slot
from zoo_checker.verification.variations import takes_any_integer


def test_inputs_are_valid_for_a_language_model(tmp_path):
    tokens = ("batch", "sequence_length")
    shapes = dict.fromkeys(("input_ids", "token_type_ids", "position_ids"), tokens)
    shapes["attention_mask"] = ("batch", "past_sequence_length + 1")
    inputs = [value(name, shape, onnx.TensorProto.INT64) for name, shape in shapes.items()]
    nodes = [
        helper.make_node("Identity", ["input_ids"], ["ids"]),
        helper.make_node("Gather", ["table", "ids"], ["y"]),
    ]
    table = [numpy_helper.from_array(np.zeros((7, 2), np.float32), "table")]
    onnx.save(model_of(nodes, inputs, [value("y", None)], initializer=table), tmp_path / "m.onnx")
    slots = inspect_model(tmp_path / "m.onnx").interface.inputs
    sizes = named_sizes(slots, {"sequence_length": 99, "past_sequence_length": 3})
    ids, types, positions, mask = generate_inputs(slots, sizes)
    assert set(ids.flat) == set(range(7))
    assert (types.any(), positions.tolist()) == (False, [list(range(99))])
    assert mask.tolist() == [[1] * 82 + [0] * 20]


def slot(name, *shape, dtype="float32"):
    return Slot(name, np.dtype(dtype), shape)


def test_large_inputs_keep_the_values_that_history_knows_them_by():
    size, random = BLOCK + 3, np.random.RandomState(0)
    pixels, floats = generate_inputs([slot("a", size, dtype="uint8"), slot("b", size)], {})
    assert np.array_equal(pixels, random.randint(0, 128, size))
    assert np.array_equal(floats, random.uniform(-1, 1, size).astype(np.float32))


def shapes_of(slots, choice=CHOICES[0], **asked):
    sizes = named_sizes(slots, asked, choice)
    return [concrete_shape(one, sizes) for one in slots]


@pytest.mark.parametrize(
    ("slots", "expected"),
    [
        ([slot("x", "N", 3, "h", "w")], [(2, 3, 131, 157)]),
        ([slot("x", None, None, None, 3)], [(2, 131, 157, 3)]),
        ([slot("x", "batch", "num_channels", "height", "width")], [(2, 3, 131, 157)]),
        ([slot("a", "b", "source"), slot("c", "b", "target")], [(2, 17), (2, 23)]),
        ([slot("ids", None, None), slot("mask", "?", "?")], [(2, 17), (2, 17)]),
        ([slot("past_key", "batch", 4, None, 8)], [(2, 4, 5, 8)]),
        ([slot("ids", 1, "sequence_length"), slot("m", 1, "total_sequence_length")], [(1, 17)] * 2),
    ],
)
def test_free_sizes_are_not_degenerate(slots, expected):
    assert shapes_of(slots) == expected
    assert shapes_of(slots, CHOICES[1]) != expected


def test_any_dimension_can_be_set_by_its_input_and_axis():
    slots = [slot("x", None, "n"), slot("y", "n")]
    assert shapes_of(slots, **{"x:0": 7, "x:1": 4}) == [(7, 4), (4,)]


def test_a_given_input_may_be_empty():
    slots, given = [slot("past", 1, "cached")], {"past": np.zeros((1, 0), np.float32)}
    assert named_sizes(slots, sizes_fixed_by(given, slots, {}), CHOICES[0]) == {"cached": 0}


def test_masks_are_padded_and_lengths_fit():
    slots = [
        slot("input", "batch_size", "phonemes", dtype="int64"),
        slot("input_lengths", "batch_size", dtype="int64"),
        slot("attention_mask", "batch_size", "phonemes", dtype="int64"),
    ]
    _, lengths, mask = generate_inputs(slots, named_sizes(slots, {}, CHOICES[0]))
    assert lengths.tolist() == mask.sum(axis=1).tolist() == [17, 14]
    recurrent = [slot("X", 5, 3, 8), slot("sequence_lens", 3, dtype="int32")]
    assert generate_inputs(recurrent, {})[1].tolist() == [5, 4, 3]


def test_plain_inputs_of_fixed_sizes_keep_the_values_that_their_digest_stands_for():
    x, n = generate_inputs([slot("x", 2), slot("n", 4, dtype="int64")], {})
    assert (x.tolist(), n.tolist()) == (
        np.float32([0.097627008, 0.43037874]).tolist(),
        [1, 1, 1, 1],
    )


@pytest.mark.parametrize(
    ("text", "declared", "expected"),
    [
        ("0.5", (2,), [0.5, 0.5]),
        ("-1, 2.5e1", ("n",), [-1, 25]),
        ("1 2 3", ("batch", "n"), [[1, 2, 3]]),
        ("1,2,3,4", (2, 2), [[1, 2], [3, 4]]),
        ("[[1, 2], [3, 4]]", ("batch", 2), [[1, 2], [3, 4]]),
        ("[7]", ("n",), [7]),
        ("True", (), 1),
    ],
)
def test_a_given_value_fills_its_input_and_fixes_its_sizes(text, declared, expected):
    slots = [slot("x", *declared)]
    given = given_inputs(slots, dict([given_input(f"x={text}")]))
    sizes = named_sizes(slots, sizes_fixed_by(given, slots, {}), CHOICES[0])
    assert generate_inputs(slots, sizes, given)[0].tolist() == expected


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("1.5", "1.5 is not a value of type uint8"),
        ("300", "300 is not a value of type uint8"),
        ("1,2,3", r"its shape is \[3\], but the model declares uint8\[n,2\]"),
        ("[[1, 2], [3]]", "--input x: "),
        ("[[1, 2]]", "makes n 1, but it is already 4"),
    ],
)
def test_a_given_value_that_does_not_fit_is_named(text, complaint):
    slots = [slot("x", "n", 2, dtype="uint8")]
    with pytest.raises(NotChecked, match=complaint):
        sizes_fixed_by(given_inputs(slots, {"x": text}), slots, {"n": 4})


@pytest.mark.parametrize("text", ["x", "x=", "=1", "x=abc", "x='1'", "x=@missing.npy"])
def test_what_is_no_value_is_refused_at_once(text):
    with pytest.raises(ValueError, match=r"is not|no file"):
        given_input(text)


@pytest.mark.parametrize("operator", ["DequantizeLinear", "MatMulInteger", "Gather"])
def test_only_an_input_that_is_dequantized_may_span_its_type(tmp_path, operator):
    nodes = [
        helper.make_node("Transpose", ["x"], ["turned"]),
        helper.make_node(operator, ["turned", "other"], ["y"]),
    ]
    inputs = [value("x", (9, 9), onnx.TensorProto.UINT8)]
    onnx.save(model_of(nodes, inputs, [value("y", None)]), tmp_path / "m.onnx")
    (slot,) = inspect_model(tmp_path / "m.onnx").interface.inputs
    assert takes_any_integer(slot) is (operator == "DequantizeLinear")
