"""Real steps, in figures that do not depend on the clock."""

import json

import numpy as np

from tests.support.models import X, unary, write_case
from tests.support.stand_ins import stand_in_toolchain, write_script

GEMM = "test_gemm_linear_vector_no_bias_expanded"


def test_a_lower_optimization_level_under_the_same_name_is_found(cli, shared_workdir):
    cli.compiles_afresh = True
    check = ["-s", "ops", "-m", GEMM, "-w", shared_workdir, "--name", "cpu"]
    check += ["--fail-on", "performance", "--markdown", "summary.md", "-c"]
    first, same = (cli(*check, "--iree-opt-level=O3") for _ in "12")
    assert same.status == 0
    assert "No changes." in same.out
    result = first.results[GEMM]
    assert result["compile_cpu_seconds"] > 0
    assert 50e6 < result["compile_peak_memory"] <= result["peak_memory"]

    lower = cli(*check, "--iree-opt-level=O0")
    assert lower.status == 1
    assert f"ops/{GEMM}: module size 10.3 kB -> 12.7 kB (1.23×)" in lower.out
    summary = (cli.folder / "summary.md").read_text()
    assert "1 case costlier" in summary
    assert "| module size | `10.3 kB` | `12.7 kB` |" in summary
    for page in ("index.html", f"runs/{lower.run['id']}.html", f"cases/ops~{GEMM}.html"):
        assert "module size 10.3 kB" in (cli.site / page).read_text()
    assert cli("diff", "--json", "diff.json").status == 0
    before, after = (run.results[GEMM] for run in (same, lower))
    assert (before["dispatches"], after["dispatches"]) == (1, 2)
    keys = ("transient_memory", "device_peak_memory", "dispatches", "executables", "module_bytes")
    assert json.loads((cli.folder / "diff.json").read_text())["steps"] == [
        {"case": f"ops/{GEMM}", "figure": key, "before": before[key], "after": after[key]}
        for key in keys
    ]
    assert cli(*check, "--iree-opt-level=O0").status == 1


def test_an_error_that_grows_tenfold_is_flagged_though_the_case_passes(cli):
    write_case(cli.folder / "m" / "a", unary("Exp"), ([X], [np.exp(X)]))
    assert cli("-s", "m").results["a"]["tolerance_used"] < 0.01
    np.save(cli.folder / "sloppy.npy", np.exp(X) * np.float32(1.0005))
    sloppy = {"main": f"cp {cli.folder}/sloppy.npy set0_output_0.npy"}
    check = ["-s", "m", "--iree", stand_in_toolchain(cli.folder / "iree", run_faults=sloppy)]
    assert cli(*check, "--no-record", "--fail-on", "accuracy").status == 1
    finished = cli(*check)
    assert (finished.status, finished.results["a"]["status"]) == (0, "passed")
    assert 0.49 < finished.results["a"]["tolerance_used"] < 0.51
    assert "m/a: share of the tolerance used" in finished.out
    assert "1 case less accurate" in (cli.site / "index.html").read_text()


def test_latency_is_the_mean_of_the_fastest_try(cli):
    write_case(cli.folder / "m" / "a", unary("Exp"), ([X], [np.exp(X)]))
    for number, times in enumerate([(2, 8, 8), (3, 4, 8)]):
        timings = [{"run_type": "iteration", "real_time": t, "time_unit": "ms"} for t in times]
        (cli.folder / f"try{number}.json").write_text(json.dumps({"benchmarks": timings}))
    tools = stand_in_toolchain(cli.folder / "iree")
    next_try = f'mv "$(ls {cli.folder}/try*.json | head -1)" benchmark.json'
    write_script(tools / "iree-benchmark-module", next_try)
    assert cli("-s", "m", "--iree", tools, "--benchmark").results["a"]["latency_seconds"] == 5e-3
