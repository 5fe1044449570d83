"""Reproducers, kept artifacts and second opinions, on real failures of IREE."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support.cli import needs
from tests.support.models import X, unary, write_case, write_passing_case
from tests.support.sensitive_models import with_weights
from tests.support.stand_ins import EAT, REAL, miscompiling_toolchain, stand_in_toolchain
from zoo_checker.toolchain.devices import driver_of, list_devices

CRD = "test_spacetodepth_crd_mode_example"


def run_moved(folder, *tools, **env):
    """From elsewhere, with the stock commands of the wheels, or first those in `tools`."""
    moved = folder.rename(folder.with_name(f"{folder.name} möved"))
    env["PATH"] = os.pathsep.join(map(str, [*tools, Path(sys.executable).parent, os.defpath]))
    ended = subprocess.run([moved / "run.sh"], cwd="/", env=env, capture_output=True, text=True)
    moved.rename(folder)
    return ended.returncode, (ended.stdout + ended.stderr).splitlines()[-1]


@pytest.mark.parametrize(
    ("case", "stage", "title"),
    [
        (
            "test_rotary_embedding_expanded",
            "compile",
            "crashed with SIGSEGV in ConvertTorchOnnxToTorch",
        ),
        ("test_cast_FLOAT_to_INT2", "import", "cannot import tensors of INT2"),
        ("test_col2im", "compile", "failed to legalize operation 'torch.aten.col2im'"),
        (CRD, "verify", "wrong values from SpaceToDepth"),
        # IREE's own --expected_output would accept this one.
        ("test_logsoftmax_small_log_probability_float32_axis_-1", "verify", "suspect reference: "),
    ],
)
def test_the_folder_fails_in_the_same_way_after_it_is_moved(
    cli, shared_workdir, case, stage, title
):
    assert cli("reproduce", case, "-s", "ops", "-w", shared_workdir, "-o", "out").status == 0
    status, last_words = run_moved(cli.folder / "out")
    assert (status, last_words.partition(":")[0]) == (1, f"FAILED at {stage}")
    assert title in (cli.folder / "out" / "issue.md").read_text().splitlines()[0]


def test_the_script_passes_once_the_mlir_is_mended_and_the_issue_knows_history(cli):
    for name in ("a", "b"):
        write_passing_case(cli.folder / "m" / name)
    cli("-s", "m")
    wrong = "sed -i s/onnx.Neg/onnx.Abs/ model.mlir; exec " + f'{cli.folder}/real/iree-compile "$@"'
    stand_in_toolchain(cli.folder / "real")
    tools = stand_in_toolchain(
        cli.folder / "iree",
        compile_faults={"main": wrong},
        version=f"3.15.0rc20270101 @ {'1' * 40}",
    )
    (cli.folder / "c.toml").write_text(
        'name = "cpu"\nissues."wrong * Neg" = "https://example.org/7"'
    )
    arguments = ["-s", "m", "--iree", tools, "--config", "c.toml"]
    assert cli(*arguments).results["a"]["second_opinion"] == "reference"
    assert 'href="https://example.org/7"' in (cli.site / "causes.html").read_text()
    cli("reproduce", "a", *arguments)

    (folder,) = cli.folder.glob("reproducers/*")
    issue = (folder / "issue.md").read_text()
    for fact in ("Last good: `IREE 3.14", "First bad: `IREE 3.15", "/compare/", "- `m/b`", "org/7"):
        assert fact in issue
    assert run_moved(folder)[0] == 1
    (folder / "model.mlir").unlink()
    assert run_moved(folder)[0] == 0


@pytest.mark.parametrize(
    ("fault", "limit"), [("sleep 600", ("--timeout", 4)), (EAT, ("--memory-limit", "500M"))]
)
def test_the_script_keeps_the_limit_that_decided(cli, fault, limit):
    write_passing_case(cli.folder / "m")
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"main": f"exec {fault}"})
    assert "fails in the same way" in cli("reproduce", "m", "-s", "m", "--iree", tools, *limit).out


def test_a_script_that_does_not_repeat_the_failure_is_not_passed_off(cli):
    write_passing_case(cli.folder / "m")
    real = stand_in_toolchain(cli.folder / "real")
    once = f'mkdir {cli.folder}/once && exit 1; exec {real}/iree-compile "$@"'
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"main": once})
    finished = cli("reproduce", "m", "-s", "m", "--iree", tools, "-o", "out")
    assert finished.status == 2
    assert "did NOT repeat" in (cli.folder / "out" / "issue.md").read_text()


def test_edit_the_mlir_and_carry_on(cli):
    write_case(cli.folder / "m", unary("Abs"), ([X], [-X]))
    assert "--until import makes it" in cli("-s", "m", "--from", "compile").out
    imported = cli("-s", "m", "--until", "import")
    assert "m/m: imported, not compiled" in imported.out
    mlir = Path(imported.out.split("Files of m/m: ")[1].splitlines()[0]) / "model.mlir"
    assert not mlir.with_suffix(".vmfb").exists()
    assert "m/m: ran, not verified" in cli("-s", "m", "--from", "compile", "--until", "run").out
    mlir.write_text(mlir.read_text().replace("onnx.Abs", "onnx.Neg"))
    assert "is newer than model.vmfb" in cli("-s", "m", "--from", "run").out
    assert cli("-s", "m", "--from", "compile").summary == "Total:1 Skipped:0 Passed:1 Failed:0"
    assert cli("-s", "m", "--keep-artifacts").status == 1
    assert not cli.run_files()


def test_views_set_a_suspect_reference_apart_and_tell_a_form_from_an_operator(cli, shared_workdir):
    write_case(cli.folder / "m", unary(), ([X], [X]))
    cases = f"m/m {CRD} test_hammingwindow_alpha_beta test_log1p_s*"
    cases += " test_dequantizelinear test_dequantizelinear_uint16"
    finished = cli("-s", "m", "-s", "ops", "-m", cases, "-w", shared_workdir, "--markdown", "s.md")
    marked = {name for name, result in finished.results.items() if result.get("reference_suspect")}
    assert (marked, finished.results["m"]["status"]) == ({"m"}, "failed")
    assert (
        "onnxruntime cannot run it" in finished.results["test_hammingwindow_alpha_beta"]["notes"][0]
    )
    pages = [cli.site / "index.html", cli.site / "causes.html", cli.site / "cases" / "m~m.html"]
    for text in (finished.out, *(path.read_text() for path in (cli.folder / "s.md", *pages))):
        assert "suspect reference" in text
    assert "suspect reference: suspect" not in cli("show", "m/m").out
    for text in (finished.out, pages[1].read_text()):
        assert (
            "only this form is rejected: DequantizeLinear passes in ops/test_dequantizelinear"
            in text
        )
        assert "Log1p never passes" in text


def test_a_script_whose_device_does_not_open_cannot_tell(cli):
    needs("vulkan" in map(driver_of, list_devices(REAL)), "a Vulkan driver")
    write_case(cli.folder / "m", unary(), ([X], [X]))
    finished = cli("reproduce", "m", "-s", "m", "--config", "vulkan", "-o", "out")
    assert "fails in the same way" in finished.out
    no_driver = dict.fromkeys(("VK_DRIVER_FILES", "VK_ICD_FILENAMES"), "none")
    assert run_moved(cli.folder / "out", **no_driver) == (2, "no device")
    # A card that another program has taken is still listed.
    unopened = f'export VK_DRIVER_FILES=none VK_ICD_FILENAMES=none; exec {REAL.runtime} "$@"'
    listed = {"--list_devices=vulkan": "echo vulkan://0"}
    taken = stand_in_toolchain(cli.folder / "taken", run_faults={"main": unopened}, queries=listed)
    assert run_moved(cli.folder / "out", taken) == (2, "no device")


def test_a_regression_that_a_later_build_confirms_gets_its_reproducer(cli):
    write_passing_case(cli.folder / "m")

    def night(day, faults, *flags):
        version = f"3.15.0rc2026010{day}"
        tools = stand_in_toolchain(cli.folder / "iree", version=version, compile_faults=faults)
        return cli("-s", "m", "--iree", tools, *flags)

    night(2, {"main": "exit 1"})
    night(1, {})
    assert "Reproducers for 1 of 1 alarm" in night(3, {"main": "exit 1"}, "--reproducers", "r").out


@pytest.mark.parametrize("case", ["set", "rejected", "element"])
def test_what_the_check_leaves_out_is_not_held_against_a_mended_iree(cli, case):
    x, wild = np.float32([1, 2, 3, 4]), np.float32([1, 300, -7, 1000])
    cast = "(float[4] x) => (uint8[4] y, float[4] z) { a = Neg(x) b = Neg(a) y = Cast<to=2>(b) "
    text, *sets = {
        "set": (f"{cast} z = Abs(x) }}", ([wild], []), ([x], [])),
        "rejected": (
            "(float[n] x, float[n] w) => (float[n] z) { a = Sin(x) z = Add(a, w) }",
            ([x, x[:3]], [x]),
            ([x, x], [np.sin(x) + x]),
        ),
        "element": (f"{cast} z = Sin(x) }}", ([wild], [])),
    }[case]
    write_case(cli.folder / "m", with_weights(text), *sets)
    tools = miscompiling_toolchain(cli.folder / "iree")
    finished = cli("reproduce", "m", "-s", "m", "--iree", tools, "-o", "out")
    assert ("passes too" if case == "set" else "fails in the same way") in finished.out
    assert run_moved(cli.folder / "out")[0] == 0
    if case == "element":
        assert "where ONNX defines no answer" in cli("--config", "out/case.toml").out
        assert "jumps at node 3, Sin" in finished.out
        assert "output 'z' of" in (cli.folder / "out" / "issue.md").read_text()


def test_the_script_passes_no_wrong_answer_for_being_small(cli):
    text = """(float[4,99] x) => (float[4,99] y, float[4,1] residue) <float k={1e-5}> {
        s = Sin(x) y = Mul(s, k)
        m = ReduceMean<axes=[1]>(x) c = Sub(x, m) residue = ReduceMean<axes=[1]>(c) }"""
    write_case(cli.folder / "m", with_weights(text))
    assert cli("reproduce", "m", "-s", "m", "-o", "out").status == 0
    mlir = cli.folder / "out" / "model.mlir"
    mlir.write_text(mlir.read_text().replace("onnx.Sin", "onnx.Cos"))
    ended = subprocess.run(["sh", mlir.with_name("run.sh")], capture_output=True, text=True)
    assert ended.returncode == 2, ended.stderr
    assert "output 'y' differs" in ended.stdout
    assert "residue" not in ended.stdout
