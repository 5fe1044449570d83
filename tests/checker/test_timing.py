"""The statistics of pairs, on made-up measurements."""

import math
import random
import time
from threading import Event

import pytest

from zoo_checker.errors import Stopped
from zoo_checker.results import Cost, Difference, Effect, Method
from zoo_checker.timing.costs import dispatch_seconds, grown_parts, pass_seconds
from zoo_checker.timing.file_cache import unshared_files
from zoo_checker.timing.intervals import estimate, is_settled
from zoo_checker.timing.pairs import Pairing, measure_until_sure


def sequence(chance, ratio, noise, risk, most=80):
    """Yields the estimate after each pair, until it is settled."""
    pairs = []
    while len(pairs) < most:
        pace = chance.uniform(1, 2)
        pairs.append((pace, pace * ratio * math.exp(chance.gauss(0, noise))))
        yield (found := estimate(pairs, risk, Method.SHARED_CORE))
        if is_settled(found):
            return


def test_looking_after_every_pair_does_not_raise_the_risk():
    chance, risk = random.Random(0), 0.2
    missed = [
        any(one.low and not one.low <= 1 <= one.high for one in sequence(chance, 1, 0.2, risk, 40))
        for _ in range(200)
    ]
    # Nor is the interval so wide that it could never miss.
    assert 0.02 < sum(missed) / len(missed) < risk


@pytest.mark.parametrize(
    ("ratio", "noise", "change"),
    [
        (1.05, 0.02, Effect.WORSE),
        (1.025, 0.01, Effect.WORSE),
        (0.95, 0.02, Effect.BETTER),
        (1, 0.01, Effect.NONE),
        (1.003, 0.0005, Effect.NONE),
        (1.02, 0.2, Effect.UNSURE),
    ],
)
def test_what_a_ratio_is_called(ratio, noise, change):
    chance = random.Random(1)
    ends = [[*sequence(chance, ratio, noise, 0.003)][-1] for _ in range(20)]
    assert {end.change for end in ends} == {change}


def test_one_pair_proves_nothing():
    found = estimate([(1, 3)], 0.01, Method.ALTERNATING)
    assert (found.ratio, found.low, found.high, found.change) == (3, None, None, Effect.UNSURE)


def pairing(base, new):
    return Pairing(lambda: {"t": base()}, lambda: {"t": new()}, Method.ALTERNATING, 1, Event())


def test_pairs_end_when_they_are_sure_or_the_time_is_up():
    sure = measure_until_sure(pairing(lambda: 1, lambda: 2), ["t"], 0.01, math.inf)["t"]
    assert (sure.change, sure.ratio) == (Effect.WORSE, 2)
    assert sure.pairs < 10
    late = measure_until_sure(pairing(lambda: 1, lambda: 2), ["t"], 0.01, time.monotonic())["t"]
    assert (late.change, late.pairs) == (Effect.UNSURE, 1)


def test_a_stop_keeps_the_pairs_so_far():
    values = [1.0, 3.0]

    def until_stopped():
        if not values:
            raise Stopped
        return values.pop()

    found = measure_until_sure(pairing(lambda: 1, until_stopped), ["t"], 0.01, math.inf)["t"]
    assert (found.change, found.pairs) == (Effect.UNSURE, 2)
    with pytest.raises(Stopped):
        measure_until_sure(pairing(lambda: 1, until_stopped), ["t"], 0.01, math.inf)


def test_only_the_large_files_of_one_side_are_read_afresh(tmp_path):
    for name, size in {"base": 2**20, "new": 2**20, "shared": 2**20, "script": 100}.items():
        (tmp_path / name).write_bytes(bytes(size))
    (tmp_path / "link").hardlink_to(tmp_path / "shared")
    base, new = ("base", "shared", "script"), ("new", "link", "missing")
    found = unshared_files(*([tmp_path / name for name in side] for side in (base, new)))
    assert sorted(path.name for path in found) == ["base", "new"]


def test_pairs_that_share_their_luck_with_the_files_count_once(tmp_path):
    class TwoLanes(Pairing):
        def one_round(self):
            return [({"t": 1}, {"t": 2}), ({"t": 1}, {"t": 8})]

    for files, pairs in (((), 2), ([tmp_path], 1)):
        lanes = TwoLanes(None, None, Method.SHARED_CORE, 2, Event(), files)
        found = measure_until_sure(lanes, ["t"], 0.01, 0)["t"]
        assert (found.pairs, found.ratio) == (pairs, 4)


def test_a_pass_is_known_under_either_name_and_a_pipeline_is_none():
    older = "  0.3 (100.0%)  root\n  0.2 ( 66.7%)  'func.func' Pipeline\n  0.1 ( 33.3%)  CSE\n"
    threaded = "  0.5 (100.0%)   0.3 (100.0%)  root\n  0.1 ( 20.0%)   0.05 ( 16.7%)  CSEPass\n"
    assert pass_seconds(older) == pass_seconds(threaded) == {"CSE": 0.1}


def test_dispatches_are_known_without_their_numbers():
    line = "  host_execute main_dispatch_{}_matmul_4x4 count=2 total={} avg=1 ms\n"
    found = dispatch_seconds(line.format(0, "1.5 ms") + line.format(7, "500 us"))
    assert found == {"matmul_4x4": pytest.approx(2e-3)}


def test_only_a_part_that_always_grew_is_named():
    whole = Difference(
        base=10, new=12, ratio=1.2, low=1.1, high=1.3, change=Effect.WORSE, method=Method.EXACT
    )
    base = {"a": 5, "b": 4, "c": 1}
    # The second was taken while the machine had half its speed.
    news = [{"a": 5, "b": 6, "c": 1}, {"a": 10, "b": 12, "c": 2}, {"a": 4, "b": 6, "c": 2}]
    assert grown_parts([(base, new) for new in news], whole) == (Cost("b", 4, 6),)
    assert grown_parts([({}, new) for new in news], whole) == ()
