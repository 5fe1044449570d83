import ml_dtypes
import numpy as np
import pytest

from zoo_checker.config.settings import Tolerance
from zoo_checker.verification.blocks import BLOCK
from zoo_checker.verification.compare import compare, outside, worst_of
from zoo_checker.verification.tolerance import Bounds, bounds_for

DEFAULT = Bounds(rtol=1e-3, atol=1e-4)
NAN, INF = float("nan"), float("inf")


def mismatch(actual, expected, bounds=DEFAULT, dtype=None):
    actual, expected = np.asarray(actual, dtype), np.asarray(expected, dtype)
    return compare(actual, expected, bounds, data_set="set", output="y").mismatch


@pytest.mark.parametrize(
    ("actual", "expected", "matches"),
    [
        (NAN, NAN, True),
        (INF, INF, True),
        (-0.0, 0.0, True),
        (NAN, 1.0, False),
        (1.0, NAN, False),
        (-INF, INF, False),
        (1e308, INF, False),
        (complex(NAN, 1), complex(NAN, 1), True),
        (complex(NAN, 1), complex(NAN, 2), False),
    ],
)
def test_special_values_match_only_themselves_at_any_tolerance(actual, expected, matches):
    assert (mismatch(actual, expected, Bounds(1e300, 1e300)) is None) == matches


@pytest.mark.parametrize(
    ("dtype", "actual", "expected"),
    [
        (np.int64, 2**62, 2**62 + 1),
        (np.int64, -(2**63), 2**63 - 1),
        (np.uint64, 2**64 - 1, 2**64 - 2),
        (np.uint8, 0, 255),
        (ml_dtypes.int4, -8, 7),
    ],
)
def test_integers_are_exact_whatever_rtol_and_atol(dtype, actual, expected):
    found = mismatch([actual], [expected], Bounds(1, 1000), dtype)
    assert found.passing_int_tolerance == abs(actual - expected)
    assert mismatch([actual], [expected], Bounds(0, 0, found.passing_int_tolerance), dtype) is None


def test_int_tolerance_does_not_excuse_a_boolean():
    bounds = bounds_for(np.dtype(bool), Tolerance(), Tolerance(integer=5))
    assert mismatch([True], [False], bounds)


@pytest.mark.parametrize("bounds", [DEFAULT, None])
def test_shape_and_type_always_count(bounds):
    ones = np.ones((1, 3), np.float32)
    assert mismatch(ones[0], ones, bounds).aspect == "shape"
    assert mismatch(np.zeros((0, 2)), np.zeros((2, 0)), bounds).aspect == "shape"
    assert mismatch(ones.astype(np.float64), ones, bounds).aspect == "type"
    assert mismatch(np.zeros((0, 2)), np.zeros((0, 2)), bounds) is None


def test_a_mismatch_has_its_figures():
    found = mismatch([[1, 2.5], [3, 44]], [[1, 2], [3, 40.0]], Bounds(rtol=0.01, atol=0.1))
    assert (found.max_abs_error, found.max_rel_error, found.matching_share) == (4, 0.25, 0.5)
    assert [str(element) for element in found.worst] == [
        "at [1, 1]: 44.0, expected 40.0",
        "at [0, 1]: 2.5, expected 2.0",
    ]
    assert (found.passing_atol, found.passing_rtol) == (3.61, 0.201)


def test_the_figures_of_a_large_output_are_of_all_its_blocks():
    expected = np.ones((2, BLOCK + 1), np.float32, order="F")
    actual = expected.copy(order="F")
    wrong = {(1, BLOCK): 9, (0, BLOCK - 1): 5, (0, BLOCK): 5, (0, 0): 4, (1, 7): 3, (1, 8): 2}
    for index, value in wrong.items():
        actual[index] = value
    found = mismatch(actual, expected, Bounds(rtol=0, atol=0.5))
    assert found.summary == f"6 of {expected.size:,} elements differ"
    assert [element.index for element in found.worst] == list(wrong)[:5]
    assert (found.max_abs_error, found.max_rel_error, found.passing_rtol) == (8, 8, 7.51)
    assert set(zip(*outside(actual, expected, DEFAULT).nonzero(), strict=True)) == set(wrong)
    actual[0, 1] = NAN
    assert mismatch(actual, expected).passing_atol is None


def test_no_tolerance_is_offered_where_none_would_pass():
    found = mismatch([NAN, 2.0], [1.0, 1.0])
    assert (found.passing_atol, found.passing_rtol, found.max_abs_error) == (None, None, None)
    assert mismatch([1.0], [0.0]).passing_rtol is None


def test_the_recorded_tolerance_passes_every_output():
    mostly_wrong, far_off = mismatch([1.1, 1.1], [1.0, 1.0]), mismatch([1.0, 9.0], [1.0, 1.0])
    recorded = worst_of([mostly_wrong, far_off, mismatch([3], [5])])
    assert (recorded.max_abs_error, recorded.others) == (8, 2)
    assert (recorded.passing_atol, recorded.passing_int_tolerance) == (far_off.passing_atol, 2)
    assert worst_of([far_off, mismatch([1.0], [[1.0]])]).passing_atol is None


@pytest.mark.parametrize(
    ("dtype", "case", "user", "expected"),
    [
        (np.float32, Tolerance(), Tolerance(), (1e-3, 1e-4)),
        (np.float16, Tolerance(), Tolerance(), (1e-2, 1e-3)),
        (np.float32, Tolerance(1e-3, 0), Tolerance(), (1e-3, 0)),
        (ml_dtypes.bfloat16, Tolerance(1e-3, 1e-7), Tolerance(), (2**-6, 1e-7)),
        (ml_dtypes.bfloat16, Tolerance(1e-3, 1e-7), Tolerance(0, 0), (0, 0)),
        (np.int8, Tolerance(integer=2), Tolerance(), (1e-3, 1e-4, 2)),
        (np.int8, Tolerance(integer=2), Tolerance(integer=0), (1e-3, 1e-4, 0)),
    ],
)
def test_the_user_outranks_the_case_and_the_case_the_type(dtype, case, user, expected):
    assert bounds_for(np.dtype(dtype), case, user) == Bounds(*expected)
