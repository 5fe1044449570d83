import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.support.models import model_of, value
from zoo_checker.frontends.onnx.model import inspect_model
from zoo_checker.verification.generate import generate_inputs, named_sizes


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
    assert mask.tolist() == [[1] * 102]
