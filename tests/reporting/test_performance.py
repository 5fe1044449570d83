"""Figures in made-up histories: pairs, what stays unjudged, and the suite's geometric mean."""

import json

import pytest
from msgspec.structs import replace

from report.analysis.figures import FIGURE_BY_KEY
from report.history.comparison import entries_before
from report.history.turns import last_step
from report.views.folding import fold_series
from report.views.performance import performance_of
from tests.reporting.test_steps import CPU, MEASURED, nights, steps_by_night
from tests.support.histories import CRASH, HOST, WRONG, history_of, night
from zoo_app.pairing import plan_pairs
from zoo_checker.results import Config, Cost, Difference, Effect, Method, Paired, Target

SLOW_HOST = replace(HOST, cpu="slow")


def timed(seconds, **fields):
    return replace(MEASURED, compile_cpu_seconds=seconds, **fields)


def paired(build, ratio, change, spread=0.01, **fields):
    found = Difference(
        **{"base": 8, "new": 8 * ratio, "ratio": ratio, "change": change, **fields},
        low=ratio * (1 - spread),
        high=ratio * (1 + spread),
        method=Method.SHARED_CORE,
    )
    return Paired(*night(build, {}).toolchain.identity, {CPU: found})


@pytest.mark.parametrize(
    ("seconds", "pair", "steps"),
    [
        (20, paired(2, 1, Effect.NONE), {}),
        (20, paired(2, 2, Effect.WORSE), {3: (8, 16)}),
        # Far below what history alone can see.
        (10, paired(2, 1.25, Effect.WORSE), {3: (8, 10)}),
        (10, paired(0, 0.75, Effect.BETTER), {3: (8, 6)}),
        (20, paired(2, 1.05, Effect.UNSURE, 0.1), {}),
        (20, paired(2, 1.3, Effect.UNSURE, 0.4), {3: (10, 20)}),
        # As fast as an older build says nothing of last night's.
        (20, paired(0, 1, Effect.NONE), {3: (10, 20)}),
    ],
)
def test_pairs_have_the_last_word(seconds, pair, steps):
    assert steps_by_night(nights(CPU, [10, 10, 10, timed(seconds, paired=pair)])) == steps


def test_a_pair_finds_a_step_on_another_kind_of_host():
    first, second = nights(CPU, [10, timed(30, paired=paired(0, 1.25, Effect.WORSE))])
    assert steps_by_night([first, replace(second, host=SLOW_HOST)]) == {1: (8, 10)}


@pytest.mark.parametrize(
    ("pair", "steps"),
    [(paired(2, 1, Effect.NONE), {}), (paired(2, 2, Effect.WORSE), {3: (8, 16), 4: (8, 16)})],
)
def test_pairs_hold_for_a_rerun_of_their_build_and_no_longer(pair, steps):
    runs = nights(CPU, [10, 10, 10, timed(20, paired=pair), 20, 20])
    runs[4] = replace(runs[4], toolchain=runs[3].toolchain)
    assert steps_by_night(runs) == steps


@pytest.mark.parametrize(
    "key", ["dispatches", "executables", "transient_memory", "device_peak_memory"]
)
def test_any_change_of_an_exact_figure_is_a_step_on_any_host(key):
    runs = nights(key, [None, 1000, 1000, 1001, None, 1001, 0, 1])
    runs[3] = replace(runs[3], host=SLOW_HOST)
    assert steps_by_night(runs) == {3: (1000, 1001), 6: (1001, 0), 7: (0, 1)}


def test_a_module_for_the_hosts_own_cpu_is_compared_on_that_cpu_only():
    target = Target(backend="llvm-cpu", compile_flags=("--iree-llvmcpu-target-cpu=host",))
    runs = [replace(run, target=target) for run in nights("dispatches", [5, 6, 7])]
    runs[1] = replace(runs[1], host=SLOW_HOST)
    assert steps_by_night(runs) == {2: (5, 7)}


def test_a_cheaper_wrong_answer_is_no_gain_and_its_fix_no_setback():
    wrong = replace(WRONG, module_bytes=10_000, dispatches=3)
    assert steps_by_night(nights("dispatches", [5, wrong, 5])) == {}


def test_diff_shows_a_large_change_and_says_why_it_is_not_a_step(cli):
    results = [{"a": timed(1, latency_seconds=s), "b": timed(1)} for s in (0.887, 0.266)]
    history_of(cli.history, *(night(n, r, host=HOST) for n, r in enumerate(results)))
    finished = cli("diff", "--json", "diff.json")
    assert "s/a: latency 887 ms -> 266 ms (0.3×); fewer than 3 earlier values" in finished.out
    assert "compile CPU time of 2 cases: fewer than 3 earlier values" in finished.out
    assert "No changes." not in finished.out
    document = json.loads((cli.folder / "diff.json").read_text())
    assert (document["steps"], [one["after"] for one in document["unconfirmed"]]) == ([], [0.266])


@pytest.mark.parametrize(
    ("host", "pace", "why"),
    [(SLOW_HOST, 100, "another kind of host"), (HOST, 200, "the machine was busy")],
)
def test_diff_names_the_host_or_its_load(cli, host, pace, why):
    *earlier, last = nights(CPU, [*[timed(10, compile_pace=100)] * 3, timed(20, compile_pace=pace)])
    history_of(cli.history, *earlier, replace(last, host=host))
    assert f"compile CPU time 10 s -> 20 s (2×); {why}" in cli("diff", "cpu-2", "cpu-3").out


def test_a_paired_step_names_its_build_and_its_passes_everywhere(cli):
    pair = paired(0, 1.25, Effect.WORSE, costs=(Cost("<b>Fold", 1, 3),))
    history_of(cli.history, *nights(CPU, [10, timed(10, paired=pair)]))
    words = "compile CPU time (paired with 3.14.0rc20260301, 1fffffffff) 8 s"
    # The second time from the index.
    for _ in range(2):
        cli("report")
        for command in (["diff"], ["status"], ["show", "a"]):
            assert f"{words} -> 10 s (1.25×)" in (out := cli(*command).out)
            assert "<b>Fold 1 s -> 3 s" in out
    for page in ("index.html", "performance.html", "runs/cpu-1.html", "cases/s~a.html"):
        assert words in (cli.site / page).read_text()
    assert "&lt;b&gt;Fold 1 s" in (cli.site / "cases" / "s~a.html").read_text()
    assert "paired" not in cli("diff", "cpu-1", "cpu-0").out


def test_bisect_takes_its_ends_from_the_last_step_of_the_figure(tmp_path):
    creep = timed(10, dispatches=4, paired=paired(1, 1.05, Effect.WORSE))
    values = [timed(10, dispatches=count) for count in (5, 6, 6, 4)]
    history = history_of(tmp_path, *nights(CPU, [*values, creep]))

    def ends(key):
        turn = last_step(history, "cpu", "s/a", FIGURE_BY_KEY[key])
        return turn and (turn.good.id, turn.bad.id)

    found = [ends(key) for key in (CPU, "dispatches", "module_bytes")]
    assert found == [("cpu-1", "cpu-4"), ("cpu-3", "cpu-2"), None]


def means(tmp_path, *runs):
    history = history_of(tmp_path, *runs)
    found = performance_of(fold_series("cpu", history, history.series()["cpu"]))
    return next([round(r, 3) for r in row.ratios] for row in found.means if row.figure.key == CPU)


def test_only_a_change_in_a_passing_case_moves_the_mean(tmp_path):
    cheap = replace(WRONG, module_bytes=10_000, compile_cpu_seconds=0.1)
    suites = [
        {"a": timed(1), "b": timed(10)},
        {"a": timed(4), "b": timed(10)},
        {"a": timed(4), "b": timed(10), "c": timed(500)},
        {"a": cheap, "b": CRASH, "c": timed(500)},
        {"a": timed(4), "b": timed(10, digest="another model")},
        {"a": timed(1), "b": timed(10, digest="another model")},
    ]
    runs = [night(n, suite, host=HOST) for n, suite in enumerate(suites)]
    assert means(tmp_path, *runs) == [1, 2, 2, 2, 2, 1]


def test_a_run_of_one_case_moves_the_mean_by_that_cases_share(tmp_path):
    whole = night(0, {"a": timed(1), "b": timed(1)}, host=HOST)
    assert means(tmp_path, whole, night(1, {"a": timed(4)}, listing="ab", host=HOST)) == [1, 2]


def test_hosts_that_take_turns_count_a_change_once(tmp_path):
    runs = nights(CPU, [10, 30, 10, 60, 20, 60, timed(7, paired=paired(5, 1.5, Effect.WORSE))])
    runs[1:6:2] = [replace(run, host=SLOW_HOST) for run in runs[1:6:2]]
    runs[6] = replace(runs[6], host=replace(HOST, cpu="never seen"))
    assert means(tmp_path, *runs) == [1, 1, 1, 2, 2, 2, 3]


def planned(tmp_path, *runs):
    *earlier, run = runs
    history = history_of(tmp_path, *earlier)
    entry_of = entries_before(history, run, joins_history=True)
    due = plan_pairs(run.header, run.results, entry_of, history, history.files())
    return [(one.case[2:], one.run.id, one.is_suspect) for one in due]


def test_suspects_are_held_against_last_night_and_the_others_against_a_month_ago(tmp_path):
    usual = {"a": timed(1), "b": timed(2), "c": timed(3), "d": timed(4), "broken": timed(1)}
    runs = [night(n, usual, host=HOST) for n in (0, 20, 40, 41)]
    # On a host that takes twice as long for all.
    tonight = {"a": timed(2.4), "b": timed(4), "c": timed(6), "d": timed(8), "broken": CRASH}
    runs.append(night(42, tonight | {"new": timed(1)}, host=SLOW_HOST))
    others = [(case, "cpu-20", False) for case in "dcb"]
    assert planned(tmp_path, *runs) == [("a", "cpu-41", True), *others]


def test_historys_steps_lead_and_lesser_suspects_leave_time_for_creep(tmp_path):
    usual = {case: timed(10) for case in "abcdefg"}
    runs = [night(n, usual, host=HOST) for n in range(3)]
    runs.append(night(3, usual | {"g": timed(30), "f": timed(13), "e": timed(12)}, host=HOST))
    assert [case for case, *_ in planned(tmp_path, *runs)] == list("gfaebcd")


def test_cases_take_turns_and_a_creep_is_found_once(tmp_path):
    found, calm = paired(0, 1.05, Effect.WORSE), paired(0, 1, Effect.NONE)
    usual = {"a": timed(3), "b": timed(2), "c": timed(1)}
    runs = [night(n, usual, host=HOST) for n in range(4)]
    runs[1] = night(1, usual | {"b": timed(2, paired=calm)}, host=HOST)
    runs[2] = night(2, usual | {"a": timed(3, paired=found)}, host=HOST)
    due = [("c", "cpu-0", False), ("b", "cpu-0", False), ("a", "cpu-2", False)]
    assert planned(tmp_path, *runs) == due


def test_no_pair_is_planned_with_other_flags_or_a_build_that_cannot_be_had(tmp_path):
    runs = nights(CPU, [10, 10, 10, 20])
    runs[0] = replace(runs[0], config=Config(name="cpu", compile_args=("-O3",)))
    runs[1] = replace(runs[1], toolchain=replace(runs[1].toolchain, build="3.15.0.dev1"))
    runs[2] = replace(runs[2], toolchain=runs[3].toolchain)
    assert planned(tmp_path, *runs) == []
