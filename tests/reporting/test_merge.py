import itertools
from pathlib import Path

import pytest
from msgspec.structs import replace

from report.errors import ReportError
from report.history.merging import merge, with_earlier_verdicts
from tests.support.histories import CRASH, PASS, SKIP, history_of, night
from zoo_checker.results import Config, Selection, Shard, Target

WHOLE = night(1, {"a": PASS, "b": CRASH, "c": SKIP, "d": PASS})
CASES = tuple(result.case for result in WHOLE.results)


def shard(index, count=3, **fields):
    part = Shard(index=index, count=count, cases=CASES)
    results = WHOLE.results[index - 1 :: count]
    return replace(WHOLE, **{"id": f"shard-{index}", "shard": part, "results": results} | fields)


def merged(*shards, recorded=()):
    return merge({Path(f"{n}.json"): run for n, run in enumerate(shards)}, recorded)


def test_shards_in_any_order_and_given_twice_make_the_one_run():
    runs = [merged(*order) for order in itertools.permutations(map(shard, (1, 2, 3, 3)))]
    assert all(run == runs[0] for run in runs)
    assert (runs[0].results, runs[0].complete, runs[0].shard) == (WHOLE.results, True, None)


def test_a_lost_shard_is_unchecked_until_a_later_merge_supersedes_the_run(tmp_path):
    partial = merged(shard(1), shard(3))
    assert [(r.case, r.reason) for r in partial.results if r.status == "error"] == [("s/b", "lost")]
    assert not partial.complete
    with pytest.raises(ReportError, match="also from shard 3"):
        merged(shard(1), shard(2), recorded=[partial])
    whole = merged(shard(1), shard(2), shard(3), recorded=[partial, night(0, {}, complete=False)])
    history = history_of(tmp_path, partial, whole)
    assert [stored.header.id for stored in history.series()["cpu"]] == [whole.id]
    assert len(history.files()) == 2


@pytest.mark.parametrize(
    ("other", "complaint"),
    [
        (shard(2, toolchain=night(2, {}).toolchain), "different toolchains"),
        (shard(2, config=Config(name="cpu-O3")), r"different configurations \(cpu and cpu-O3\)"),
        (shard(2, config=Config(name="cpu", digest="x")), "different flags, tolerances"),
        (shard(2, target=Target(backend="rocm")), "different targets"),
        (shard(2, packages={"onnx": "9"}), "different libraries"),
        (shard(2, selection=Selection(digest="x")), "different selections"),
        (shard(2, count=2), "different numbers of shards"),
        (shard(1, id="again"), "both are shard 1/3"),
    ],
)
def test_what_does_not_belong_together_is_refused(other, complaint):
    with pytest.raises(ReportError, match=f"0.json and 1.json: {complaint}"):
        merged(shard(1), other)


def test_a_shard_that_is_run_again_leaves_its_failure_confirmed():
    confirmed = night(1, {"a": replace(CRASH, attempts=(CRASH, CRASH))})
    assert with_earlier_verdicts(night(1, {"a": CRASH}), [confirmed]) == confirmed
