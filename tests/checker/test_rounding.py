"""The bounds that a model's own sensitivity sets."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper, parser

from tests.support.models import model_of, value
from tests.support.sensitive_models import with_weights
from zoo_checker.config.settings import DefaultTolerance, Tolerance
from zoo_checker.frontends.onnx.measure_spread import avoid_saturation
from zoo_checker.frontends.onnx.pieces import Dataflow
from zoo_checker.verification.rounding import is_sound_piece, is_within_rounding
from zoo_checker.verification.spread import SAMPLES, Sampler, jittered
from zoo_checker.verification.tolerance import Bounds, leaves_room_for_rounding

EXACT = Bounds(0, 0)
RANDOM = np.random.default_rng(0)
VALUES = RANDOM.normal(size=100_000).astype(np.float32)


def noisy(values, noise):
    return np.asarray(values + noise * RANDOM.normal(size=values.shape)).astype(values.dtype)


def spread_of(values, noise, then=lambda x: x):
    sampler = Sampler(then(values))
    for _ in range(SAMPLES):
        sampler.add(then(noisy(values, noise)), then(values))
    return sampler.spread()


@pytest.mark.parametrize(("times", "is_rounding"), [(1, True), (2.5, True), (5, False)])
def test_an_error_is_held_to_a_few_times_the_noise(times, is_rounding):
    spread = spread_of(VALUES, 1e-3)
    assert is_within_rounding(noisy(VALUES, times * 1e-3), VALUES, EXACT, spread) is is_rounding


@pytest.mark.parametrize("bad", [0.1, np.nan, np.inf])
def test_one_bad_element_is_not_averaged_away(bad):
    actual = noisy(VALUES, 1e-3)
    actual[7] += bad
    assert not is_within_rounding(actual, VALUES, EXACT, spread_of(VALUES, 1e-3))


def test_noisy_elements_excuse_nothing_in_calm_ones():
    noise = np.where(np.arange(VALUES.size) < 10, 1e-4, 1.0)
    actual, spread = noisy(VALUES, noise), spread_of(VALUES, noise)
    assert is_within_rounding(actual, VALUES, EXACT, spread)
    actual[3] += 0.1
    assert not is_within_rounding(actual, VALUES, EXACT, spread)


def test_a_score_that_rounding_held_still_borrows_no_noise_from_large_boxes():
    values = np.concatenate([640 * VALUES[:900], np.full(100, 0.5)]).astype(np.float16)
    spread, wrong = spread_of(values, 1e-4 * abs(values.astype(float)) ** 1.3), values.copy()
    wrong[-1] = 0.9
    assert not is_within_rounding(wrong, values, EXACT, spread)
    assert is_sound_piece(wrong, spread, is_quantized=False) is False


def test_a_lone_zero_point_is_not_excused_for_being_one_element():
    zero = np.array(9, np.uint8)
    assert is_sound_piece(np.array(10, np.uint8), spread_of(zero, 0), is_quantized=True) is False


@pytest.mark.parametrize(
    ("body", "is_narrow"),
    [
        ("f = Cast<to = 1>(w) y = Mul(x, f)", False),
        ("h = Add(w, w) f = Cast<to = 1>(h) y = Mul(x, f)", True),
    ],
)
def test_weights_that_are_only_stored_in_f16_make_no_model_narrow(body, is_narrow):
    model = parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> '
        f"g (float[1] x) => (float[1] y) <float16[1] w = {{1}}> {{ {body} }}"
    )
    assert Dataflow(model).is_narrow is is_narrow


def test_an_element_that_a_relu_held_at_zero_may_leave_it():
    def relu(x):
        return np.maximum(x, 0)

    spread = spread_of(VALUES, 1e-2, relu)
    assert is_within_rounding(relu(noisy(VALUES, 2e-2)), relu(VALUES), EXACT, spread)


def test_a_piece_is_sound_wrong_or_too_sensitive_to_tell():
    def judged(error, noise):
        return is_sound_piece(noisy(VALUES, error), spread_of(VALUES, noise), is_quantized=False)

    assert [judged(1e-6, 0), judged(1e-3, 1e-3), judged(1e-3, 1e-6), judged(0.1, 0.1)] == [
        *(True, True, False, None)
    ]


@pytest.mark.parametrize(
    ("count", "by", "is_sound"), [(5, 1, True), (1, 2, False), (5000, 1, False)]
)
def test_a_quantizer_may_differ_by_one_in_a_few_elements(count, by, is_sound):
    expected = np.full(10_000, 9, np.uint8)
    actual = expected + np.uint8(by) * (np.arange(10_000) < count)
    assert is_sound_piece(actual, spread_of(expected, 0), is_quantized=True) is is_sound
    assert not is_sound_piece(actual, spread_of(expected, 0), is_quantized=False)


def test_jitter_leaves_masks_and_limits_alone():
    mask, limits = np.float32([0, 1, -1e4]), np.float16([65504, -65504, 0.1] * 50)
    assert jittered(mask, 0.1, RANDOM) is mask
    assert np.isfinite(jittered(limits, 0.1, RANDOM)).all()


@pytest.mark.parametrize(
    ("dtype", "case", "user", "expected"),
    [
        ("float32", Tolerance(), Tolerance(), True),
        ("float16", DefaultTolerance(1e-2, 1e-2, 0), Tolerance(), True),
        ("float32", Tolerance(), Tolerance(integer=1), True),
        ("uint8", Tolerance(), Tolerance(integer=0), False),
        ("float32", Tolerance(rtol=1e-3), Tolerance(), False),
        ("float32", DefaultTolerance(), Tolerance(atol=0), False),
    ],
)
def test_a_tolerance_that_someone_set_decides_alone(dtype, case, user, expected):
    assert leaves_room_for_rounding(np.dtype(dtype), case, user) is expected


@pytest.mark.parametrize(
    ("body", "has_steps"),
    [
        ("e = Exp(x) y = Floor(e)", True),
        ("q, s, z = DynamicQuantizeLinear(x) y = DequantizeLinear(q, s, z)", True),
        ("e = Exp(x) i = Cast<to = 7>(e) y = Cast<to = 1>(i)", True),
        ("s = Shape(x) f = Cast<to = 1>(s) g = Floor(f) y = Mul(x, g)", False),
        ("f = Cast<to = 1>(mask) b = Cast<to = 9>(f) y = Where(b, x, f)", False),
    ],
)
def test_only_a_decision_on_rounded_values_is_a_step(body, has_steps):
    model = parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> '
        f"g (float[4] x, int64[4] mask) => (float[4] y) {{ {body} }}"
    )
    assert Dataflow(model).has_steps is has_steps


def test_signed_weights_are_made_unsigned_with_the_same_products():
    weights = RANDOM.integers(-128, 128, (64, 3)).astype(np.int8)
    constants = {"w": weights, "x_zero": np.uint8(3), "w_zero": np.int8(-2)}
    model = model_of(
        [helper.make_node("MatMulInteger", ["x", *constants], ["y"])],
        [value("x", (2, 64), onnx.TensorProto.UINT8)],
        [value("y", (2, 3), onnx.TensorProto.INT32)],
        initializer=[numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items()],
    )
    avoid_saturation(model.graph)
    assert "w" not in model.graph.node[0].input
    x = np.full((2, 64), 255, np.uint8)
    (y,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})
    assert np.array_equal(y, (x.astype(int) - 3) @ (weights.astype(int) + 2))


def test_a_value_that_nothing_reads_is_no_layer():
    model = with_weights("(float[4] x) => (float[4] y) { d, mask = Dropout(x) y = Sin(d) }")
    assert Dataflow(model).fine_cuts({"d", "mask"}) == ["d"]
