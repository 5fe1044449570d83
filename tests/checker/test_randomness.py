import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.support.models import X, model_of, value
from zoo_checker.errors import NotChecked
from zoo_checker.frontends.onnx.model import inspect_model
from zoo_checker.verification.tensors import DataSet


def random_outputs(tmp_path, model, *inputs):
    onnx.save(model, tmp_path / "m.onnx")
    return inspect_model(tmp_path / "m.onnx").random_outputs(DataSet("", inputs, ()))


@pytest.mark.parametrize("constant", [False, True])
@pytest.mark.parametrize(
    ("ratio", "training", "expected"),
    [(0.5, True, {0: "Dropout"}), (0, True, {}), (0.5, False, {})],
)
def test_dropout_is_random_only_when_training_with_a_ratio(
    tmp_path, constant, ratio, training, expected
):
    switches = {"ratio": np.array(ratio, np.float32), "training": np.array(training)}
    model = model_of(
        [helper.make_node("Dropout", ["x", *switches], ["y"])],
        [value("x"), value("ratio", ()), value("training", (), TensorProto.BOOL)],
        [value("y")],
        initializer=[numpy_helper.from_array(v, k) for k, v in switches.items() if constant],
    )
    assert random_outputs(tmp_path, model, X, *([] if constant else switches.values())) == expected


def test_only_what_a_random_node_feeds_is_random_also_through_a_branch(tmp_path):
    branch = helper.make_graph([helper.make_node("Neg", ["noise"], ["n"])], "b", [], [value("n")])
    nodes = [
        helper.make_node("RandomUniformLike", ["x"], ["noise"]),
        helper.make_node("Neg", ["x"], ["plain"]),
        helper.make_node("If", ["x"], ["noisy"], then_branch=branch, else_branch=branch),
    ]
    model = model_of(nodes, [value("x")], [value("plain"), value("noisy")])
    assert random_outputs(tmp_path, model, X) == {1: "RandomUniformLike"}


def after_noise(operator):
    nodes = [helper.make_node("Bernoulli", ["x"], ["n"]), helper.make_node(operator, ["n"], ["y"])]
    return model_of(nodes, [value("x")], [value("y")])


def test_the_shape_of_noise_is_not_random_unless_its_values_decide_it(tmp_path):
    assert random_outputs(tmp_path, after_noise("Shape"), X) == {}
    with pytest.raises(NotChecked, match="even the shapes"):
        random_outputs(tmp_path, after_noise("NonZero"), X)
