"""What must hold of the comparator, the diff and the merge, whatever they are given."""

from pathlib import Path

import ml_dtypes
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from msgspec.structs import replace

from report.analysis.changes import Kind
from report.analysis.diff import LISTS, TOTAL, diff
from report.analysis.standing import advance, standing_after
from report.history.merging import merge
from tests.support import histories
from tests.support.histories import night
from zoo_checker.results import Shard, Status
from zoo_checker.verification.compare import compare
from zoo_checker.verification.tolerance import Bounds

SHAPES = npst.array_shapes(min_dims=0, min_side=0, max_side=3)
FLOATS = [np.float16, np.float32, np.float64, ml_dtypes.bfloat16, ml_dtypes.float8_e5m2]
INTEGERS = [np.int8, np.uint8, np.int16, np.int32, np.uint32, np.int64, np.uint64]


def compared(actual, expected, bounds):
    return compare(actual, expected, bounds, data_set="set", output="y")


@st.composite
def near_pairs(draw, dtypes):
    """Any bits at all, and the same with the last ones changed: so both verdicts are common."""
    dtype, shape = np.dtype(draw(st.sampled_from(dtypes))), draw(SHAPES)
    bits = np.dtype(f"u{dtype.itemsize}")
    expected = draw(npst.arrays(bits, shape))
    reach = 2 ** draw(st.integers(0, 8 * dtype.itemsize)) - 1
    flips = draw(npst.arrays(bits, shape, elements=st.integers(0, reach), fill=st.just(0)))
    return np.asarray(expected ^ flips).view(dtype), expected.view(dtype)


@st.composite
def float_pairs(draw):
    """Random bits hardly ever make a NaN or an infinity."""
    pair = [side.copy() for side in draw(near_pairs(FLOATS))]
    for side in pair:
        if side.size and draw(st.booleans()):
            side.flat[0] = draw(st.sampled_from([np.nan, np.inf, -np.inf]))
    return pair


@given(float_pairs(), st.sampled_from([0, 1e-3, 0.5]), st.sampled_from([0, 1e-4, 10]))
def test_floats_are_judged_as_numpy_does_and_the_advice_works(pair, rtol, atol):
    found = compared(*pair, Bounds(rtol, atol))
    with np.errstate(all="ignore"):
        close = np.isclose(*(side.astype(float) for side in pair), rtol, atol, equal_nan=True)
    if close.all():
        assert found.mismatch is None
        assert 0 <= found.tolerance_used <= 1
        return
    assert np.isclose(found.mismatch.matching_share, close.mean())
    if advised := found.mismatch.passing_atol:
        assert compared(*pair, Bounds(rtol, advised)).mismatch is None
    if advised := found.mismatch.passing_rtol:
        assert compared(*pair, Bounds(advised, atol)).mismatch is None


@given(near_pairs(INTEGERS), st.sampled_from([0, 1, 300, 2**63]))
def test_integers_are_judged_as_pythons_own_would_be(pair, allowed):
    actual, expected = (side.ravel().tolist() for side in pair)
    distances = [abs(one - other) for one, other in zip(actual, expected, strict=True)]
    found = compared(*pair, Bounds(1, 1000, allowed))
    assert (found.mismatch is None) == (max(distances, default=0) <= allowed)


@given(SHAPES, SHAPES, st.sampled_from(FLOATS + INTEGERS), st.sampled_from(FLOATS + INTEGERS))
def test_nothing_is_broadcast_or_cast(shape, other_shape, dtype, other_dtype):
    found = compared(np.zeros(shape, dtype), np.zeros(other_shape, other_dtype), Bounds(1, 1))
    assert (found.mismatch is None) == ((shape, dtype) == (other_shape, other_dtype))


NAMES = st.sampled_from("abcdef")
KINDS = ("PASS", "COMPILED", "DIAGNOSTIC", "CRASH", "WRONG", "TIMEOUT", "SKIP", "ERROR", "FLAKY")
RESULTS = st.builds(
    replace,
    st.sampled_from([getattr(histories, kind) for kind in KINDS]),
    digest=st.sampled_from(["one", "one", "other"]),
)


@st.composite
def nights(draw):
    """Partial ones too, with cases that come and go, from either of two origins."""
    runs = []
    for number in range(draw(st.integers(2, 6))):
        results = dict(sorted(draw(st.dictionaries(NAMES, RESULTS)).items()))
        listing = sorted({*results, *draw(st.sets(NAMES))})
        runs.append(night(number, results, listing=listing, origin=draw(st.sampled_from("xxy"))))
    return runs


def listed(standing, name):
    return {case for case, entry in standing.items() if name in (TOTAL, entry.result.status)}


@given(nights(), st.data())
def test_the_earlier_standing_with_entered_and_without_dropped_is_the_later(runs, data):
    before = standing_after(runs[: data.draw(st.integers(0, len(runs) - 1))])
    after = standing_after(runs)
    found = diff(before, after, runs[-1])
    for name in LISTS:
        entered, dropped = set(found.entered[name]), set(found.dropped[name])
        assert (listed(before, name) | entered) - dropped == listed(after, name)
        assert dropped <= listed(before, name)
        assert entered.isdisjoint(listed(before, name))


@given(nights())
def test_only_a_sound_failure_after_a_pass_of_the_same_case_is_a_regression(runs):
    before = standing_after(runs[:-1])
    found = diff(before, advance(before, runs[-1]), runs[-1])
    regressed = {change.case for change in found.of_kind(Kind.REGRESSED)}
    assert len({change.case for change in found.changes}) == len(found.changes)
    for result in runs[-1].results:
        earlier = (r for run in runs[:-1] for r in run.results if r.is_verdict)
        # What was only compiled says nothing of what happens later.
        earlier = (r for r in earlier if not r.is_unrun or result.needed_no_data)
        alike = [r.status for r in earlier if (r.case, r.digest) == (result.case, result.digest)]
        if result.case in regressed:
            assert result.is_failure and Status.PASSED in alike
        elif result.is_failure and alike[-1:] == [Status.PASSED]:
            # It has regressed already, in the same way with other data.
            assert found.open[result.case].regression.first_bad.id != runs[-1].id
    assert regressed <= found.open.keys() & {result.case for result in runs[-1].results}


def shards_of(whole, count):
    cases = tuple(result.case for result in whole.results)
    return [
        replace(
            whole,
            id=f"shard-{index}",
            shard=Shard(index=index + 1, count=count, cases=cases),
            results=whole.results[index::count],
        )
        for index in range(count)
    ]


def merged(shards):
    return merge({Path(shard.id): shard for shard in shards}, [])


@given(nights(), st.integers(1, 7), st.data())
def test_shards_merged_in_any_order_are_the_one_run(runs, count, data):
    *earlier, whole = runs
    one = merged(data.draw(st.permutations(shards_of(whole, count))))
    assert replace(one, id=whole.id, finished=None, merged_from={}) == whole
    before = standing_after(earlier)
    assert diff(before, advance(before, one), one).changes == (
        diff(before, advance(before, whole), whole).changes
    )


@given(nights(), st.integers(2, 7), st.data())
def test_order_plays_no_part_among_shards_of_different_hosts(runs, count, data):
    shards = [
        replace(shard, host=replace(histories.HOST, cpu=data.draw(NAMES)))
        for shard in shards_of(runs[-1], count)
    ]
    assert merged(data.draw(st.permutations(shards))) == merged(shards)
