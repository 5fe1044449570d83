from pathlib import Path

import pytest
from msgspec.structs import replace

from report.analysis.diff import diff
from report.analysis.figures import Concern
from report.analysis.gate import FailOn, gate
from report.analysis.standing import advance, standing_after
from report.history.merging import merge
from report.quantities import quantity
from tests.support.histories import CRASH, ERROR, HOST, PASS, night
from zoo_checker.results import Shard, Target

MEASURED = replace(PASS, module_bytes=10_000)
CPU = "compile_cpu_seconds"


def nights(key, values):
    """A value may be a result that stands for itself."""
    results = (v if hasattr(v, "case") else replace(MEASURED, **{key: v}) for v in values)
    return [night(number, {"a": result}, host=HOST) for number, result in enumerate(results)]


def last_diff(runs):
    before = standing_after(runs[:-1])
    return diff(before, advance(before, runs[-1]), runs[-1])


def steps_by_night(runs):
    found = ((n, last_diff(runs[: n + 1]).steps) for n in range(len(runs)))
    return {n: (step.before, step.after) for n, steps in found for step in steps}


@pytest.mark.parametrize(
    ("key", "values", "steps"),
    [
        (CPU, [10, 11, 10, 20, 21, 20], {3: (10, 20)}),
        (CPU, [10, 11, 10, 20, 10, 11], {3: (10, 20), 4: (20, 10)}),
        (CPU, [10, 11, 10, 20, 21, 40], {3: (10, 20), 5: (20.5, 40)}),
        (CPU, [10, 11, 10, 14], {}),
        # Too few to know the noise; too short to tell from a busy machine.
        (CPU, [10, 10, 30], {}),
        (CPU, [0.3, 0.3, 0.3, 0.9], {}),
        # The same rise, in a case that always varies.
        (CPU, [10, 14, 9, 13, 10, 20], {}),
        (CPU, [10, 11, 10, CRASH, ERROR, 20], {5: (10, 20)}),
        ("compile_peak_memory", [1e9, 1e9, 1e9, 1.1e9, 1.3e9], {4: (1e9, 1.3e9)}),
        ("latency_seconds", [1e-3, None, 1e-3, 1e-3, None, 1.3e-3], {5: (1e-3, 1.3e-3)}),
        # An unchanged compiler did this, at an unchanged pace.
        ("latency_seconds", [2.4e-6, 2.3e-6, 2.4e-6, 3.7e-6], {}),
        ("latency_seconds", [3.8e-6, 3.8e-6, 3.8e-6, 7e-6], {3: (3.8e-6, 7e-6)}),
        ("module_bytes", [10_000, 12_000, 12_000, 12_500], {1: (10_000, 12_000)}),
        ("tolerance_used", [0.002, 0.019, 0.2, 0.2], {2: (0.019, 0.2)}),
        ("tolerance_used", [0.003, 0.03], {1: (0.003, 0.03)}),
        ("tolerance_used", [0.007, 0.07], {1: (0.007, 0.07)}),
        ("tolerance_used", [0, 0, 0.5], {2: (0, 0.5)}),
        # Tenfold, but nowhere near the tolerance.
        ("tolerance_used", [0, 1e-4, 5e-3], {}),
    ],
)
def test_what_is_a_step(key, values, steps):
    assert steps_by_night(nights(key, values)) == steps


@pytest.mark.parametrize(
    ("key", "values", "builds", "steps"),
    [
        (CPU, [10, 11, 10, 20, 21, 20], [0, 1, 2, 3, 3, 4], {3: (10, 20), 4: (10, 21)}),
        # The rerun shows that it was chance, and so nothing got better either.
        (CPU, [10, 11, 10, 20, 10], [0, 1, 2, 3, 3], {3: (10, 20)}),
        (CPU, [10, 11, 10, 20, 20], [0, 0, 0, 0, 0], {3: (10, 20)}),
        ("module_bytes", [1e4, 2e4, 2e4, 2e4], [0, 1, 1, 2], {1: (1e4, 2e4), 2: (1e4, 2e4)}),
        (
            "module_bytes",
            [2e4, 1e4, 2e4, 2e4],
            [0, 1, 2, 2],
            {1: (2e4, 1e4), 2: (1e4, 2e4), 3: (1e4, 2e4)},
        ),
    ],
)
def test_a_rerun_of_a_build_is_compared_with_what_came_before_it(key, values, builds, steps):
    runs = [
        replace(run, toolchain=night(build, {}).toolchain)
        for run, build in zip(nights(key, values), builds, strict=True)
    ]
    assert steps_by_night(runs) == steps


def gpu(chip):
    return Target(backend="rocm", chip=chip, device="hip")


@pytest.mark.parametrize(
    ("of_run", "of_result", "keys"),
    [
        ({}, {}, {CPU, "module_bytes"}),
        ({"host": replace(HOST, memory=1)}, {}, {CPU, "module_bytes"}),
        ({"host": replace(HOST, cpu="another")}, {}, {"module_bytes"}),
        ({"host": replace(HOST, cores=64)}, {}, {"module_bytes"}),
        ({"host": replace(HOST, machine="arm64")}, {}, set()),
        ({"host": None}, {}, set()),
        ({"target": gpu("gfx942")}, {}, set()),
        ({}, {"host": "another"}, {"module_bytes"}),
        ({}, {"digest": "another model"}, set()),
        ({"host": replace(HOST, jobs=1)}, {}, {"module_bytes"}),
        ({}, {"threaded": True}, {"module_bytes"}),
    ],
)
def test_only_like_is_compared_with_like(of_run, of_result, keys):
    costly = replace(MEASURED, compile_cpu_seconds=30, module_bytes=30_000, **of_result)
    *earlier, last = nights(CPU, [10, 10, 10, costly])
    found = last_diff([*earlier, replace(last, **of_run)])
    assert {step.figure.key for step in found.steps} == keys


def test_hosts_that_take_turns_each_have_their_own_level():
    runs = nights(CPU, [10, 20, 10, 20, 10, 20, 20, 20])
    runs[1::2] = [replace(run, host=replace(HOST, cpu="slow")) for run in runs[1::2]]
    assert steps_by_night(runs) == {6: (10, 20)}


def test_a_step_to_the_level_of_another_host_is_found():
    runs = nights(CPU, [20, 10, 10, 10, 20, 20])
    for slow in (0, 4):
        runs[slow] = replace(runs[slow], host=replace(HOST, cpu="slow"))
    assert steps_by_night(runs) == {5: (10, 20)}


def test_a_shard_from_another_kind_of_host_or_with_another_load_is_marked():
    other, cases = replace(HOST, cpu="another"), ("s/a", "s/b", "s/c", "s/d")
    busier = replace(HOST, jobs=8)
    shards = {
        Path(case): night(
            0, {case: PASS}, id=case[-1], host=host, shard=Shard(index=n, count=4, cases=cases)
        )
        for n, (case, host) in enumerate(
            zip(cases, (HOST, other, HOST, busier), strict=True), start=1
        )
    }
    assert [result.host for result in merge(shards, []).results] == [
        None,
        other.kind,
        None,
        f"{HOST.kind}-j8",
    ]


@pytest.mark.parametrize(
    ("key", "values", "by_default_performance_accuracy"),
    [
        ("module_bytes", [10_000, 20_000], [0, 1, 0]),
        ("module_bytes", [20_000, 10_000], [0, 0, 0]),
        ("tolerance_used", [0.01, 0.5], [0, 0, 1]),
        ("module_bytes", [10_000, CRASH], [1, 1, 1]),
    ],
)
def test_a_step_fails_a_job_only_on_request(key, values, by_default_performance_accuracy):
    runs = nights(key, values)
    wishes = ([], [Concern.PERFORMANCE], [Concern.ACCURACY])
    statuses = [gate(runs[-1], last_diff(runs), FailOn.REGRESSION, also).status for also in wishes]
    assert statuses == by_default_performance_accuracy


@pytest.mark.parametrize(
    ("value", "unit", "words"),
    [
        (4.2e-4, "s", "420 µs"),
        (1234.5, "s", "20.6 min"),
        (1.2346e12, "B", "1,235 GB"),
        (1.55e8, "B", "155 MB"),
        (0.25, "%", "25%"),
    ],
)
def test_quantities(value, unit, words):
    assert quantity(value, unit) == words


@pytest.mark.parametrize(
    ("latencies_and_paces", "steps"),
    [
        # A neighbour comes and goes.
        ([(4, 80), (4, 90), (4, 85), (7, 150), (4, 85), (7, 130), (7, 150), (4, 88)], {}),
        # It hides a real step only until it has gone.
        ([(4, 80), (4, 90), (4, 85), (8, 150), (8, 85), (8, 85)], {4: (4, 8)}),
        ([(7, 150), (7, 150), (7, 150), (4, 85), (4, 85), (7, 150)], {}),
        # Too slight a neighbour to void the time, yet the reason for most of the change.
        ([(4, 80), (4, 80), (4, 80), (5.5, 98)], {}),
        ([(5.5, 98), (5.5, 98), (5.5, 98), (4, 80)], {}),
        ([(4, 80), (4, 80), (4, 80), (7, 98)], {3: (4, 7)}),
        ([(4, None), (4, None), (4, None), (8, None)], {3: (4, 8)}),
    ],
)
def test_a_time_counts_only_if_the_machine_had_its_usual_pace(latencies_and_paces, steps):
    results = [replace(MEASURED, latency_seconds=s, latency_pace=p) for s, p in latencies_and_paces]
    assert steps_by_night(nights("", results)) == steps
