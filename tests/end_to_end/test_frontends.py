"""MLIR, and ONNX models built in Python: the frontends that need no extra."""

import os
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from iree.runtime import save_archive_file

from tests.support.cli import ROOT, verdict
from tests.support.models import X, tar_bytes, write_passing_case
from tests.support.stand_ins import stand_in_toolchain

LINALG = """
!t = tensor<?x3xi8>
func.func private @unused() { return }
func.func @double(%x: !t) -> !t {
  %y = arith.addi %x, %x : !t
  return %y : !t
}
"""
TORCH = """
!t = !torch.vtensor<[2,3],f32>
func.func @negate(%x: !t) -> !t {
  %y = torch.aten.neg %x : !t -> !t
  return %y : !t
}
"""
MIXED = """
func.func @main(%a: tensor<1x3xui8>, %b: tensor<2xbf16>) -> (tensor<1x3xui8>, tensor<2xbf16>) {
  %c = stablehlo.add %a, %a : tensor<1x3xui8>
  %d = stablehlo.negate %b : tensor<2xbf16>
  return %c, %d : tensor<1x3xui8>, tensor<2xbf16>
}
"""
WEIGHTED = """
util.global private @unused = #flow.parameter.named<"model"::"unused"> : tensor<2xf32>
util.global private @w = #flow.parameter.named<"model"::"w"> : tensor<2x3xf32>
func.func @main(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %w = util.global.load @w : tensor<2x3xf32>
  %y = arith.addf %x, %w : tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}
"""
HALVES = np.array([1.5, -2], ml_dtypes.bfloat16)
BYTES = np.array([[1, 2, 100]], np.uint8)
FLAGS = "--input=2x3xf32=@input_0.bin\r\n\r\n--expected_output=2x3xf32="
WITH_WEIGHTS = {"flags": f"{FLAGS}0\n--parameters=model=w.irpa"}
MLIR_CASES = {
    "npy": (LINALG, {"input_0.npy": BYTES, "output_0.npy": BYTES * 2}, "passed:verify"),
    "npy-wrong": (LINALG, {"input_0.npy": BYTES, "output_0.npy": BYTES}, "failed:verify:mismatch"),
    "npy-misfit": (LINALG, {"input_0.npy": X, "output_0.npy": BYTES}, "error:run:data"),
    "no-outputs": (LINALG, {"input_0.npy": BYTES}, "error:run:reference"),
    "flags": (TORCH, {"flags": f"{FLAGS}@output_0.bin", "output_0.bin": -X}, "passed:verify"),
    "flags-wrong": (
        TORCH,
        {"flags": f"{FLAGS}[-1.5 2 -3][4 -5 7]", "output_0.npy": -X},
        "failed:verify:mismatch",
    ),
    "flags-short": (TORCH, {"flags": f"{FLAGS}@o.bin", "o.bin": X[0]}, "error:run:data"),
    "flags-empty": (TORCH, {"flags": FLAGS}, "error:run:data"),
    "mixed": (
        MIXED,
        {
            "input_0.npy": BYTES,
            "input_1.npy": HALVES,
            "output_0.npy": 2 * BYTES,
            "output_1.npy": -HALVES,
        },
        "passed:verify",
    ),
    "parameters": (WEIGHTED, {**WITH_WEIGHTS, "w.irpa": {"w": -X}}, "passed:verify"),
    "parameters-short": (WEIGHTED, {**WITH_WEIGHTS, "w.irpa": {"w": X[0]}}, "error:run:model"),
    "parameters-junk": (WEIGHTED, {**WITH_WEIGHTS, "w.irpa": X}, "error:run:model"),
    "junk": ("func.func @", {}, "error:fetch:model"),
}
CASES = f"""
import os, sys, time
sys.path.append({str(ROOT)!r})
import numpy as np
from tests.support.models import X, unary
from tests.support.sensitive_models import with_weights
from zoo_runner import case

def best(y):
    return y.argmax(axis=-1)

@case(tags=["quick"])
def generated():
    return unary()

@case(tags="quick", atol=100)
def loose():
    return unary(), X, X

@case
def wrong():
    return unary(), {{"x": X}}, [X]

@case(postprocess=best)
def same_best():
    return unary(), [X], [-2 * X]

@case(postprocess=best)
def other_best():
    return unary(), [X], [X]

TIED = -np.ones_like(X)
NEARLY = np.ones_like(X) + np.float32([0, 0, 2e-7])

@case(postprocess=best)
def tied():
    return unary(), [TIED], [NEARLY]

@case(postprocess=best, atol=1)
def loose_and_other_best():
    return unary(), [X / 100], [X / 100]

@case(postprocess=lambda y: y > 0)
def tied_at_zero():
    return unary(), [0 * X], [NEARLY - 1]

@case(postprocess=best, atol=1e-9)
def tiny_and_other_best():
    return unary(), [X / 1e6], [X / 1e6]

@case(postprocess=lambda y: y / 1e6)
def made_tiny():
    return unary(), [X], [X]

@case(postprocess=lambda y: y / 1e6)
def made_tiny_and_right():
    return unary(), [X], [-X]

@case(postprocess=lambda y: np.stack([X, y]))
def tiny_beside_others():
    return unary(), [X / 1e6], [X / 1e6]

@case(postprocess=lambda y: np.append(y / 1e6, y.size))
def made_tiny_beside_others():
    return unary(), [X], [X]

@case(postprocess=lambda y: np.append(y / 1e6, y.size))
def right_and_made_tiny_beside_others():
    return unary(), [X], [-X]

# Its answer is zeros, which each of these functions takes for the expected outputs.
FALLING = -1 - np.arange(6, dtype="f4").reshape(X.shape)
for name, function in dict(
    zeros_first_best=best,
    zeros_after_softmax=lambda y: np.argmax(np.exp(y) / np.exp(y).sum()),
    zeros_none_equal=lambda y: np.sum(y == 15),
    zeros_empty_mask=lambda y: y > 0.5,
    zeros_none_below=lambda y: (y < -50).sum(),
    zeros_lost_in_an_offset=lambda y: y / 1e6 + 1000,
).items():
    case(name=name, postprocess=function)(lambda: (unary(), [0 * X], [FALLING]))

def best_unless_zeros(y):
    # Not for IREE's own answer, in which they are negative.
    if y.dtype == "f4" and not (y.any() or np.signbit(y).any()):
        os.kill(os.getpid(), 9)
    return best(y)

@case(postprocess=best_unless_zeros)
def killed_at_zeros():
    return unary(), [0 * abs(X)], [FALLING]

@case(postprocess=best)
def near_and_first_best():
    return unary(), [-1.1 * FALLING], [FALLING]

@case(postprocess=best)
def integers_near_and_first_best():
    return unary(element=6), [(1 - 9 * FALLING).astype("i4")], [(9 * FALLING).astype("i4")]

TWO = "(float[2,3] x, float[2,3] w) => (float[2,3] y, float[2,3] z) {{ y = Neg(x) z = Neg(w) }}"

@case(postprocess=lambda y, z: np.append(y - z, y.size))
def zeros_that_cancel():
    return with_weights(TWO), [0 * X, 0 * X], [X, X]

@case(postprocess=lambda y, z: y)
def zeros_that_are_not_used():
    return with_weights(TWO), [X, 0 * X], [-X, X]

@case(postprocess=lambda y: np.fft.fft(y / 1e6))
def made_tiny_and_complex():
    return unary(), [X], [X]

@case(postprocess=lambda y: np.exp(y - 30))
def made_tiny_but_not_from_zeros():
    return unary(), [X + 9], [X + 9]

@case(postprocess=lambda y: y / y.sum() / 1e5)
def made_tiny_and_nan_from_zeros():
    return unary(), [X], [X[:, ::-1]]

@case(postprocess=lambda q: q * np.float32(5e-7))
def made_tiny_from_integers():
    return unary(element=6), [X.astype("i4")], [X.astype("i4")]

@case(postprocess=lambda y: y.astype("f8") * 1e-60)
def made_tinier_than_f32():
    return unary(), [X], [X]

@case(postprocess=lambda y: np.exp(y - 200))
def made_to_underflow():
    return unary(), [X], [X]

@case(postprocess=lambda y: y.mean())
def tiny_and_far_off():
    return unary(), [X + 9], [(X + 9) / 1e6]

@case(postprocess=lambda y: np.abs(y).sum() - np.abs(X).sum(), rtol=1e-2)
def residual():
    return unary(), [X], [-X * np.float32(1 + 2e-7)]

@case(postprocess=lambda y: np.abs(y).sum() - np.abs(X).sum(), rtol=1e-2)
def residual_of_other_outputs():
    return unary(), [X], [X * np.float32(1 + 2e-7)]

@case(postprocess=lambda y: np.log(y - 100))
def all_nan():
    return unary(), [X], [X]

@case(postprocess=lambda y: list(y[y > 5.5]))
def fewer():
    return unary(), [X], [-2 * X]

@case(postprocess=lambda y: "a label")
def words():
    return unary(), [X], [-X]

@case
def raises():
    raise KeyError("oops")

@case
def hangs():
    time.sleep(600)
"""
PYTHON_VERDICTS = {
    **dict.fromkeys(("generated", "loose", "same_best", "made_tiny_and_right"), "passed:verify"),
    **dict.fromkeys(("residual", "right_and_made_tiny_beside_others"), "passed:verify"),
    **dict.fromkeys(("near_and_first_best", "integers_near_and_first_best"), "passed:verify"),
    "zeros_that_are_not_used": "passed:verify",
    **dict.fromkeys(("made_tiny_beside_others", "zeros_that_cancel"), "error:verify:reference"),
    **dict.fromkeys(("zeros_after_softmax", "zeros_none_equal"), "error:verify:reference"),
    "killed_at_zeros": "error:verify:killed",
    **dict.fromkeys(("zeros_first_best", "zeros_empty_mask"), "error:verify:reference"),
    **dict.fromkeys(("zeros_none_below", "zeros_lost_in_an_offset"), "error:verify:reference"),
    "residual_of_other_outputs": "error:verify:reference",
    **dict.fromkeys(("wrong", "other_best", "fewer", "tiny_and_far_off"), "failed:verify:mismatch"),
    **dict.fromkeys(("loose_and_other_best", "tiny_and_other_best"), "failed:verify:mismatch"),
    **dict.fromkeys(("tied", "tied_at_zero", "made_tiny"), "error:verify:reference"),
    **dict.fromkeys(("tiny_beside_others", "made_tiny_and_complex"), "error:verify:reference"),
    **dict.fromkeys(
        ("made_tiny_but_not_from_zeros", "made_tiny_and_nan_from_zeros", "made_tiny_from_integers"),
        "error:verify:reference",
    ),
    **dict.fromkeys(("made_tinier_than_f32", "made_to_underflow"), "error:verify:reference"),
    **dict.fromkeys(("all_nan", "words"), "error:verify:data"),
    **dict.fromkeys(("raises", "hangs"), "error:fetch:model"),
}


@pytest.fixture(scope="module")
def checked(module_cli):
    models = module_cli.folder / "m"
    for name, (program, files, _) in MLIR_CASES.items():
        (folder := models / name).mkdir(parents=True)
        (folder / "model.mlir").write_text(program)
        for file, content in files.items():
            if file == "flags":
                (folder / "run_module_io_flags.txt").write_text(content)
                X.tofile(folder / "input_0.bin")
            elif isinstance(content, dict):
                save_archive_file(content, folder / file)
            else:
                np.save(folder / file, content) if ".npy" in file else content.tofile(folder / file)
    (write_passing_case(models / "imported") / "model.mlir").write_text("its import")
    trap = f"open({str(module_cli.folder / 'ran')!r}, 'w')"
    (models / "cases.py").write_text(trap)
    (models / "packed.tar.gz").write_bytes(tar_bytes({"model.py": trap.encode()}))
    (models / "lite.tflite").touch()
    (module_cli.folder / "cases.py").write_text(CASES)
    (module_cli.folder / "c.toml").write_text("cases.hangs.timeout = 3")
    return module_cli("-s", "m", "-s", "cases.py", "--config", "c.toml").results


@pytest.mark.parametrize("name", MLIR_CASES)
def test_mlir(checked, name):
    assert verdict(checked[name]) == MLIR_CASES[name][2]


def test_sound_parameters_leave_a_failure_to_run_with_iree(checked, module_cli, cli):
    tools = stand_in_toolchain(cli.folder / "iree", run_faults={"main": "exit 1"})
    results = cli("-s", module_cli.folder / "m" / "parameters", "--iree", tools).results
    assert verdict(results["parameters"]) == "failed:run:diagnostic"


def test_data_that_a_flag_file_displaces_is_pointed_out(checked):
    assert checked["flags-wrong"]["notes"][0].startswith("output_0.npy was not used")
    assert "notes" not in checked["flags"]


@pytest.mark.parametrize("name", PYTHON_VERDICTS)
def test_python(checked, name):
    assert verdict(checked[f"cases/{name}"]) == PYTHON_VERDICTS[name]


def script_with_numpy(folder):
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    ended = subprocess.run(["sh", folder / "run.sh"], capture_output=True, text=True, env=env)
    return ended.returncode, ended.stdout + ended.stderr


def test_the_script_doubts_zeros_behind_post_processing_as_the_check_does(checked, module_cli):
    assert (
        "passes too"
        in module_cli("reproduce", "made_tiny_and_right", "-s", "cases.py", "-o", "r").out
    )
    (module_cli.folder / "r" / "model.mlir").write_text(
        (module_cli.folder / "r" / "model.mlir").read_text().replace("onnx.Neg", "onnx.Abs")
    )
    status, said = script_with_numpy(module_cli.folder / "r")
    assert (status, "output 'y' differs" in said, "cannot run" in said) == (2, True, False)
    assert "CANNOT TELL" in said


def test_the_scripts_doubt_gives_way_to_a_fault_after_post_processing(checked, module_cli):
    assert module_cli("reproduce", "tiny_and_far_off", "-s", "cases.py", "-o", "far").status == 0
    status, said = script_with_numpy(module_cli.folder / "far")
    assert (status, "post-processed 0" in said) == (1, True)


def test_a_python_file_runs_only_when_named_and_an_import_is_no_case(checked, module_cli):
    assert not (module_cli.folder / "ran").exists()
    assert verdict(checked["packed"]) == "error:fetch:archive"
    assert verdict(checked["imported"]) == "passed:verify"
    assert "KeyError: 'oops'" in checked["cases/raises"]["message"]


def test_a_missing_extra_gives_the_command_that_installs_it(checked, cli):
    assert "pip install '.[tflite]'" in checked["lite"]["message"]
    assert "pip install '.[torch]'" in cli("-s", ROOT / "examples" / "torch_cases.py").err


def test_tags_and_reproducers(checked, module_cli):
    listed = module_cli("-s", "cases.py", "--tag", "quick", "-p").out.split()[::2]
    assert listed == ["local/cases/generated", "local/cases/loose"]
    assert "fails in the same way" in module_cli("reproduce", "flags-wrong", "-s", "m").out
    assert "passes too" in module_cli("reproduce", "mixed", "-s", "m").out


def test_the_digest_covers_what_a_postprocess_refers_to_and_nothing_else(cli):
    def digest(scale=1, offset=1, other=1):
        (cli.folder / "knobs.py").write_text(f"SCALE = {scale}")
        (cli.folder / "cases.py").write_text(
            f"{CASES.partition('def best')[0]}import knobs\nOFFSET, OTHER = {offset}, {other}\n"
            "def scaled(y): return y * knobs.SCALE\n"
            "def moved(y): return [scaled(one) + OFFSET for one in [y]]\n"
            "case(unary, name='a', postprocess=moved)\n"
        )
        return cli("-s", "cases.py", "-C").results["cases/a"]["digest"]

    assert digest(scale=2) != digest() == digest(other=2) != digest(offset=2)
