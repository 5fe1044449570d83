"""From a failure to its dispatch, its pass or its layer, and the same in a nightly."""

import os
import re
import subprocess

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from tests.support.cli import ROOT
from tests.support.models import X, chain_of, model_of, value, write_case
from tests.support.stand_ins import COMPILE, REAL, miscompiling_toolchain, stand_in_toolchain

# Real IREE then fails in code generation, for a matrix product and not for a negation.
SMALL_VECTORS = "--iree-llvmcpu-max-allowed-number-of-native-vectors=2"
STABLEHLO = """
!t = tensor<64x64xf32>
func.func @main(%x: !t) -> (!t, !t) {
  %n = stablehlo.negate %x : !t
  %p = stablehlo.dot %x, %x : (!t, !t) -> !t
  return %n, %p : !t, !t
}
"""


def shell(command, folder, *tools):
    path = [*tools, REAL.compiler.parent, REAL.runtime.parent, os.environ["PATH"]]
    env = {**os.environ, "PATH": os.pathsep.join(map(str, path))}
    ended = subprocess.run(command, shell=True, cwd=folder, env=env, capture_output=True, text=True)
    print(ended.stdout, ended.stderr)
    return ended


def smallest_form(finished):
    return re.search(r"The smallest form, (\S+),.* fails with: (.*)", finished.out).groups()


def layered(*middle):
    """Four matrix products, so four dispatches, with these operators after the second."""
    weights = [numpy_helper.from_array(np.eye(3, dtype=np.float32) + 0.25, "w")]
    model = chain_of("MatMul", "Tanh", "MatMul", *middle, "MatMul", "Tanh", "MatMul")
    for node in (node for node in model.graph.node if node.op_type == "MatMul"):
        node.input.append("w")
    model.graph.initializer.extend(weights)
    return model


@pytest.mark.parametrize("frontend", ["onnx", "mlir"])
def test_a_failure_in_code_generation_gives_its_dispatch(cli, frontend):
    if frontend == "onnx":
        nodes = [
            helper.make_node("Neg", ["x"], ["y"]),
            helper.make_node("MatMul", ["x", "x"], ["z"], "the product"),
        ]
        x, y, z = (value(name, (64, 64)) for name in "xyz")
        write_case(cli.folder / "m", model_of(nodes, [x], [y, z]))
    else:
        (cli.folder / "m").mkdir()
        (cli.folder / "m" / "model.mlir").write_text(STABLEHLO)
    finished = cli("reduce", "m", "-s", "m", "-c", SMALL_VECTORS, "-o", "out")
    origin = "node 1, MatMul 'the product'" if frontend == "onnx" else "stablehlo.dot at"
    assert finished.status == 0
    assert origin in finished.out

    out = cli.folder / "out"
    flags = smallest_form(finished)[1].partition("-o model.vmfb")[2]
    again = shell(f"iree-compile dispatch.mlir -o model.vmfb {flags}", out)
    assert again.returncode == 1
    assert "large vector sizes" in again.stderr
    assert (out / "dispatch.mlir").read_text().count("hal.executable public") == 1
    assert "large vector sizes" in (out / "issue.md").read_text().splitlines()[0]


def test_a_crash_in_an_early_pass_gives_the_ir_before_it(cli, shared_workdir):
    case = "test_rotary_embedding_expanded"
    assert cli("reproduce", case, "-s", "ops", "-w", shared_workdir, "-o", "out").status == 0
    (command,) = re.findall(r"^iree-opt .*", (cli.folder / "out" / "issue.md").read_text(), re.M)
    assert "convert-torch-onnx-to-torch" in command
    assert shell(command, cli.folder / "out").returncode in (-11, 139)


def test_a_wrong_answer_is_traced_to_its_layer_and_its_dispatch(cli):
    write_case(cli.folder / "m", layered("Sin"))
    tools = miscompiling_toolchain(cli.folder / "iree")
    finished = cli("reduce", "m", "-s", "m", "--iree", tools, "--good", "3.14.0", "-o", "out")
    out = cli.folder / "out"
    assert "The error jumps at node 3, Sin 'Sin3'" in finished.out
    assert "from 7 nodes to 1 in 2 compilations: Sin." in finished.out
    assert [node.op_type for node in onnx.load(out / "model.onnx").graph.node] == ["Sin"]

    rows = re.findall(
        r"^\| *\d.*\| *(\S+) *\| *(\S+) *\|[^|]*\|$", (out / "layers.md").read_text(), re.M
    )
    own, accumulated = ([float(e.strip("`")) for e in errors] for errors in zip(*rows, strict=True))
    assert [error > 1e-3 for error in own] == [n == 3 for n in range(7)]
    assert [error > 1e-3 for error in accumulated] == [n >= 3 for n in range(7)]

    assert "The first dispatch whose results differ is" in finished.out
    assert "math.sin" in (out / "dispatch.mlir").read_text()
    verdicts = [shell("sh run.sh", out / "dispatch", *path).returncode for path in ([tools], [])]
    assert verdicts == [1, 0]
    assert "before code generation" not in finished.out


def test_a_dispatch_whose_source_is_wrong_does_not_blame_code_generation(cli):
    write_case(cli.folder / "m", layered("Sin"))
    tools = miscompiling_toolchain(cli.folder / "iree", early=True)
    good = "--good-args=--iree-opt-level=O1"
    finished = cli("reduce", "m", "-s", "m", "--iree", tools, "--good", "3.14.0", good, "-o", "out")
    assert "the fault comes before code generation" in finished.out


def test_dispatches_that_do_not_correspond(cli):
    (cli.folder / "m").mkdir()
    mlir = """func.func @main(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
      %y = math.sin %x : tensor<2x3xf32>
      return %y : tensor<2x3xf32>
    }"""
    (cli.folder / "m" / "model.mlir").write_text(mlir)
    np.save(cli.folder / "m" / "input_0.npy", X)
    np.save(cli.folder / "m" / "output_0.npy", np.sin(X))
    tools = miscompiling_toolchain(cli.folder / "iree")
    compiler = tools / "iree-compile"
    asked = ("reduce", "m", "-s", "m", "--iree", tools, "-o", "out")
    assert "--good or --good-args finds the dispatch" in cli(*asked).err
    assert "The folder dispatch runs it alone" in cli(*asked, "--good", "3.14.0").out

    # This build folds the only dispatch away.
    miscompiling_toolchain(tools, early=True)
    compiler.write_text(
        compiler.read_text().replace("s/math.sin/math.cos/", "'s/return %y/return %x/'")
    )
    assert (
        "The dispatches do not correspond from number 1 on" in cli(*asked, "--good", "3.14.0").out
    )


def test_other_failures_that_a_reduction_meets_are_kept(cli):
    model = chain_of("Abs", "Log1p", "Abs", "Abs", "Abs", "Abs", "Abs", "Sin")
    model.opset_import[0].version = 29
    write_case(cli.folder / "m", model)
    fault = f"grep -q onnx.Sin model.mlir || {COMPILE}; echo 'x: error: no sines'; false"
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"main": fault})
    finished = cli("reduce", "m", "-s", "m", "--iree", tools, "-o", "out")
    assert "Another failure, in others/1 with" in finished.out
    again = shell("sh run.sh", cli.folder / "out" / "others" / "1", tools)
    assert again.returncode == 1
    assert "onnx.Log1p" in again.stdout + again.stderr


def test_a_regression_arrives_with_its_layers_and_reduced(cli):
    for name in ("a", "b"):
        write_case(cli.folder / "m" / name, chain_of("Abs", "Sin", "Neg"))
    cli("-s", "m")
    tools = miscompiling_toolchain(cli.folder / "iree", "3.15.0.dev1")
    night = cli("-s", "m", "--iree", tools, "--triage", "10m", "--reproducers", "r")
    (triage,) = (result["triage"] for result in night.results.values() if "triage" in result)
    assert night.status == 1
    assert "onnx.Abs" not in triage["text"]
    assert "Not bisected: one end is a local build" in triage["remarks"][0]
    assert len(list(cli.folder.glob("r/cpu/*.reduced/issue.md"))) == 1

    # It stays on the pages, and is not done again, while the regression is open.
    tools = miscompiling_toolchain(cli.folder / "iree", "3.15.0.dev2")
    later = cli("-s", "m", "--iree", tools, "--triage", "10m").results
    assert not any(key in result for result in later.values() for key in ("triage", "layers"))
    assert "Reproducer: <code>" in (cli.site / "index.html").read_text()
    for page in cli.site.glob("case*/*.html"):
        assert "The error jumps at node 1, Sin" in page.read_text()
    assert "The error jumps at node 1, Sin" in cli("show", "a").out


def test_a_reproducer_has_the_postprocessing_and_the_flag_file(cli):
    (cli.folder / "cases.py").write_text(f"""
import sys
sys.path.append({str(ROOT)!r})
from tests.support.models import X, unary
from zoo_runner import case

@case(postprocess=lambda y: y.argmax(axis=-1))
def same_best():
    return unary(), [X], [-2 * X]

@case(postprocess=lambda y: y.argmax(axis=-1))
def other_best():
    return unary(), [X], [X]
""")
    assert "passes too" in cli("reproduce", "same_best", "-s", "cases.py").out
    assert "fails in the same way" in cli("reproduce", "other_best", "-s", "cases.py").out

    (cli.folder / "m").mkdir()
    (cli.folder / "m" / "model.mlir").write_text(
        "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> { return %x : tensor<2xf32> }"
    )
    np.float32([1, 2]).tofile(cli.folder / "m" / "in.bin")
    flags = "--input=2xf32=@in.bin\n--expected_output=2xf32=1 3\n"
    (cli.folder / "m" / "run_module_io_flags.txt").write_text(flags)
    assert "fails in the same way" in cli("reproduce", "m", "-s", "m", "-o", "out").out
    (cli.folder / "m" / "in.bin").unlink()
    assert cli("--config", "out/case.toml").run["results"][0]["cause"] == "mismatch"
