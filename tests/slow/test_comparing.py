"""The exact figures, and what `compare` says without timing anything."""

import filecmp
import json
import re
import shlex
import subprocess

import pytest

import zoo_runner
from benchmarks.slow_compiler import write_model
from report.analysis.figures import FIGURE_BY_KEY
from report.history.store import History
from report.quantities import quantity
from tests.support.models import write_passing_case
from tests.support.stand_ins import COMPILE, REAL, stand_in_toolchain, write_script
from zoo_app.options import FIGURE_KEYS

EXACT = ("dispatches", "executables", "transient_memory", "device_peak_memory")
GEMM = "test_gemm_linear_vector_no_bias_expanded"
CRASH = "kill -SEGV $$"


def compared(cli, *arguments):
    finished = cli("compare", *arguments, "--json", "found.json")
    cases = json.loads((cli.folder / "found.json").read_text())["cases"]
    return finished, {one["case"].partition("/")[2]: one for one in cases}


def test_exact_figures_repeat_and_leave_the_module_and_the_commands_alone(cli):
    cli.compiles_afresh = True
    write_model(cli.folder / "m" / "a")
    first, second = (cli("-s", "m").results["a"] for _ in range(2))
    assert [first[key] for key in EXACT] == [second[key] for key in EXACT]
    assert (first["executables"], first["dispatches"] >= 1) == (1, True)
    # Two inputs and a result, at the least.
    assert first["device_peak_memory"] >= 3 * 64 * 64 * 4

    crashing = stand_in_toolchain(cli.folder / "iree", run_faults={"main": CRASH})
    failed = cli("-s", "m", "--iree", crashing, "--keep-artifacts")
    assert "statistics" not in failed.out
    folder = failed.out.rpartition("Files of m/a: ")[2].splitlines()[0]
    command = re.search(r"iree-compile (model\.mlir .*)", failed.out)[1]
    arguments = shlex.split(command.replace("model.vmfb", "plain.vmfb"))
    subprocess.run([*REAL.executable("iree-compile"), *arguments], cwd=folder, check=True)
    assert filecmp.cmp(f"{folder}/model.vmfb", f"{folder}/plain.vmfb", shallow=False)


@pytest.mark.parametrize(
    ("refusal", "notes"),
    [
        (
            'echo "Unknown command line argument --iree-scheduling-dump-statistics-format"; exit 1',
            [],
        ),
        (
            f": >statistics.json; {CRASH}",
            ["compiled again without statistics, since the compiler failed while writing them"],
        ),
    ],
)
def test_a_build_that_cannot_give_a_figure_lacks_it_and_is_not_blamed(cli, refusal, notes):
    write_passing_case(cli.folder / "m" / "a")
    unknown = "echo \"flag 'print_statistics' not recognized\"; exit 1"
    tools = stand_in_toolchain(
        cli.folder / "iree",
        compile_faults={"main": f'case "$*" in *statistics*) {refusal};; esac; {COMPILE}'},
        run_faults={"main": f'case "$*" in *statistics*) {unknown};; esac; {REAL.runtime} "$@"'},
    )
    result = cli("-s", "m", "--iree", tools).results["a"]
    assert (result["status"], [result.get(key) for key in EXACT]) == ("passed", [None] * 4)
    assert result.get("notes", []) == notes


@pytest.mark.parametrize(
    "failure",
    [
        f'echo "0. Program arguments: $*"; {CRASH}',
        'echo "+ iree-compile $*"; echo "error: no"; exit 1',
        # After a pass that wrote figures which we do not know.
        f"echo '{{}}' >statistics.json; {CRASH}",
    ],
)
def test_a_failure_that_asking_did_not_cause_is_not_tried_again_in_silence(cli, failure):
    write_passing_case(cli.folder / "m" / "a")
    once = f'mkdir "{cli.folder}/failed" 2>&- && {{ {failure}; }}; {COMPILE}'
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"main": once})
    result = cli("-s", "m", "--iree", tools, "-c", "--mlir-disable-threading").results["a"]
    assert (result["status"], result["stage"]) == ("failed", "compile")


def test_nor_is_a_failure_to_run_that_only_names_our_flag(cli):
    write_passing_case(cli.folder / "m" / "a")
    failure = "echo \"ABORTED; while invoking 'print_statistics'\"; exit 1"
    once = f'mkdir "{cli.folder}/failed" 2>&- && {{ {failure}; }}; {REAL.runtime} "$@"'
    tools = stand_in_toolchain(cli.folder / "iree", run_faults={"main": once})
    assert cli("-s", "m", "--iree", tools).results["a"]["status"] == "failed"


def test_a_real_crash_is_compiled_once_more_only_to_name_its_pass(cli, shared_workdir):
    case = "test_rotary_embedding_expanded"
    counting = {case: f'echo >>"{cli.folder}/count"; {COMPILE}'}
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults=counting)
    flags = ["--iree", tools, "-c", "--mlir-disable-threading", "--retries", 0]
    result = cli("-s", "ops", "-m", case, "-w", shared_workdir, *flags).results[case]
    assert "SIGSEGV in ConvertTorchOnnxToTorch" in result["signature"]
    assert (cli.folder / "count").read_text() == "\n" * 2
    log = History(cli.history).text(result["log"])
    assert ("Program arguments" in log, "statistics" in log) == (True, False)


def test_benchmark_prints_what_it_measured(cli):
    write_passing_case(cli.folder / "m" / "a")
    finished = cli("-s", "m", "--benchmark")
    latency = quantity(finished.results["a"]["latency_seconds"], "s")
    assert f"  latency {latency}, compile CPU time " in finished.out
    assert ", dispatches 1, executables 1, " in finished.out


def test_flags_are_compared_by_the_exact_figures(cli, shared_workdir):
    chosen = ["-s", "ops", "-m", GEMM, "-w", shared_workdir, "--timing", "none"]
    flags = ["--base-args=--iree-opt-level=O3", "--new-args=--iree-opt-level=O0"]
    finished, cases = compared(
        cli, *chosen, *flags, "--fail-on", "performance", "--markdown", "a.md"
    )
    assert finished.out.endswith("Exit status 1: 1 got worse in performance.\n")
    size = cases[GEMM]["figures"]["module_bytes"]
    assert (size["change"], size["low"], size["high"]) == (
        "worse",
        *[size["new"] / size["base"]] * 2,
    )
    assert "| module size | `10.3 kB` | `12.7 kB` |" in (cli.folder / "a.md").read_text()
    assert not (cli.history.exists() or cli.site.exists())


def test_equal_modules_on_an_equal_runtime_are_not_timed(cli):
    write_passing_case(cli.folder / "m" / "a")
    options = {"new_args": "--mlir-print-op-on-diagnostic", "timing": "latency"}
    (found,) = zoo_runner.compare(cli.folder / "m", workdir=cli.workdir, **options).cases
    latency = found.figures["latency_seconds"]
    assert (latency.change, latency.method, latency.pairs) == ("none", "equal", 0)


def test_verdicts_that_differ_have_no_figures_and_a_flake_is_no_regression(cli):
    for name in ("breaks", "flakes", "mends", "wrong", "fails", "hides", "unsure"):
        write_passing_case(cli.folder / "m" / name, name)
    faults = {
        "mends": CRASH,
        "fails": CRASH,
        "hides": f"mkdir {cli.folder}/hid && {CRASH}; {COMPILE}",
    }
    base = stand_in_toolchain(cli.folder / "base", compile_faults=faults)
    faults = {
        **dict.fromkeys(("breaks", "fails", "hides"), CRASH),
        "unsure": f"mkdir {cli.folder}/once && exit 1; echo No space left on device; exit 1",
        "flakes": f"mkdir {cli.folder}/flaked && {CRASH}; {COMPILE}",
        "wrong": f"sed -i s/onnx.Neg/onnx.Identity/ model.mlir; {COMPILE}",
    }
    new = stand_in_toolchain(cli.folder / "new", compile_faults=faults)
    finished, cases = compared(cli, "-s", "m", "--base", base, "--new", new)
    assert {name: (one["verdict"], one["figures"]) for name, one in cases.items()} == {
        "breaks": ("regressed", {}),
        "fails": (None, {}),
        "flakes": ("flaky", {}),
        "hides": ("regressed", {}),
        "mends": ("fixed", {}),
        "unsure": ("unchecked", {}),
        "wrong": ("regressed", {}),
    }
    assert finished.status == 1
    assert "Geometric" not in finished.out


def test_a_time_that_cannot_be_taken_is_our_trouble_where_it_was_asked_for(cli):
    write_passing_case(cli.folder / "m" / "a")
    new = stand_in_toolchain(cli.folder / "new")
    write_script(new / "iree-benchmark-module", "echo broken; exit 1")
    asked = ["-s", "m", "--new", new, "--timing", "latency"]
    finished, cases = compared(cli, *asked, "--fail-on", "performance")
    assert finished.status == 2
    assert "latency_seconds" not in cases["a"]["figures"]
    assert "The latency was not timed: iree-benchmark-module failed" in finished.out
    finished, _ = compared(cli, *asked, "-C", "--fail-on", "performance")
    assert finished.status == 2
    assert "not timed: a module was compiled and not run" in finished.out


def test_cases_that_the_time_does_not_reach_are_no_pass(cli):
    write_passing_case(cli.folder / "m" / "a")
    new = stand_in_toolchain(cli.folder / "new", compile_faults={"main": "exec sleep 600"})
    finished, cases = compared(cli, "-s", "m", "--new", new, "--max-time", "2s")
    assert (finished.status, cases) == (2, {})
    assert "incomplete, with 1 not reached" in finished.out


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["compare", "--base", "nowhere"], "nowhere: no such folder"),
        (["compare", "--new-args=--no-such-flag"], "no-such-flag"),
        (["bisect", "a", "--ratio", "1.1"], "--ratio needs a --figure"),
        (["bisect", "a", "--figure", "dispatches", "--ratio", "5%"], "not a ratio above 1"),
        (["bisect", "a", "--figure", "dispatches", "--iree", "."], "needs --good"),
        (["bisect", "a", "--figure", "dispatches"], "no recent step in the dispatches of m/a"),
    ],
)
def test_a_mistake_is_named(cli, command, words):
    write_passing_case(cli.folder / "m" / "a")
    finished = cli(*command, "-s", "m")
    assert finished.status in (2, 255)
    assert words in finished.err


def test_bisect_takes_every_figure():
    assert set(FIGURE_KEYS) == set(FIGURE_BY_KEY)
