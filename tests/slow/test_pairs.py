"""Pairs with the real IREE, on slowdowns so large that no load hides them.

How small a one can be found is for benchmarks/slowdowns.py.
"""

import json
import re

import pytest

from benchmarks.slow_compiler import write_model, write_toolchain
from tests.support.models import write_passing_case
from tests.support.stand_ins import REAL, stand_in_toolchain


def write_builds(cli, **slower):
    write_model(cli.folder / "m" / "a")
    slow = write_toolchain(cli.folder / "slow", latency=4, version="3.15.0.dev2", **slower)
    return write_toolchain(cli.folder / "base"), slow


def test_compare_finds_a_planted_slowdown_and_the_dispatch_that_has_it(cli):
    builds = write_builds(cli, compile_time=2)
    asked = ["compare", "-s", "m", "--base", builds[0], "--new", builds[1], "--json", "found.json"]
    finished = cli(*asked, "--max-time", "4m", "--fail-on", "performance")
    found = json.loads((cli.folder / "found.json").read_text())
    figures = found["cases"][0]["figures"]
    for key, planted in (("latency_seconds", 4), ("compile_cpu_seconds", 2)):
        assert (figures[key]["change"], figures[key]["method"]) == ("worse", "shared-core")
        assert figures[key]["ratio"] == pytest.approx(planted, rel=0.35)
        assert found["geometric_means"][key]["ratio"] == pytest.approx(figures[key]["ratio"], 1e-3)
    # The compiler's, and not that of the script around it.
    assert figures["compile_peak_memory"]["base"] > 50e6
    assert [cost["name"] for cost in figures["latency_seconds"]["costs"]] == ["matmul_64x64x64_f32"]
    assert "    matmul_64x64x64_f32 " in finished.out
    assert finished.status == 1


def test_threads_alternate(cli):
    builds = write_builds(cli)
    sides = ["--base", builds[0], "--new", builds[1], "--device", "local-task"]
    finished = cli("compare", "-s", "m", *sides, "--timing", "latency")
    assert re.search(r"latency .* worse +\d+ pairs, alternating", finished.out)


def test_a_nightly_confirms_a_step_in_pairs_which_history_alone_cannot(cli):
    builds = write_builds(cli, compile_time=2)
    night = ["-s", "m", "-j", 1, "--fail-on", "performance", "--retime", "4m", "--iree"]
    assert cli(*night, builds[0]).status == 0
    finished = cli(*night, builds[1])
    assert "Timed in pairs: 1 of 1 suspected step" in finished.err
    for figure in ("latency", "compile CPU time"):
        assert f"m/a: {figure} (paired with 3.15.0.dev1) " in finished.out
    assert (finished.status, finished.results["a"]["paired"]["build"]) == (1, "3.15.0.dev1")
    assert "paired with 3.15.0.dev1" in (cli.site / "performance.html").read_text()


def test_a_crash_that_only_retiming_meets_is_told(cli):
    write_passing_case(cli.folder / "m" / "a")
    second = f'echo >>"{cli.folder}/n"; [ $(wc -l <"{cli.folder}/n") = 2 ] && kill -SEGV $$'
    faults = {"main": f'{second}; {REAL.runtime} "$@"'}
    cli("-s", "m", "--iree", stand_in_toolchain(cli.folder / "old", version="3.15.0.dev1"))
    new = stand_in_toolchain(cli.folder / "new", version="3.15.0.dev2", run_faults=faults)
    finished = cli("-s", "m", "--iree", new, "--retime", "1m")
    assert "m/a passed, but not when it was checked again" in finished.err
    result = finished.results["a"]
    assert (result["status"], "SIGSEGV" in result["notes"][0]) == ("passed", True)


def test_a_folder_that_holds_another_build_by_now_is_not_timed(cli):
    builds = write_builds(cli)
    cli("-s", "m", "--iree", builds[0])
    builds[0].rename(cli.folder / "gone")
    builds[1].rename(builds[0])
    finished = cli("-s", "m", "--iree", builds[0], "--retime", "1m")
    assert "Nothing is timed with IREE 3.15.0.dev1" in finished.err
    assert (finished.status, finished.results["a"].get("paired")) == (0, None)


def test_git_bisect_is_told_of_a_slower_build(cli):
    builds = write_builds(cli)

    def status(good, build, *more):
        asked = ["bisect", "a", "-s", "m", "--figure", "latency_seconds", *more]
        return cli(*asked, "--good", good, "--iree", build).status

    assert status(*builds) == 1
    assert status(*builds, "--ratio", "20") == 0
    assert status(builds[0], builds[0]) == 0
