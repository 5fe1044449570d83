"""Verdicts, reproducers and reduction where rounding moves a model past its tolerance."""

import json
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest

from benchmarks.faulty_compiler import FAULT_FILE, Fault, write_toolchain
from tests.support.cli import verdict
from tests.support.models import write_case
from tests.support.sensitive_models import narrow, normal, quantized, with_weights
from tests.support.stand_ins import COMPILE, stand_in_toolchain

PASSED, WRONG = "passed:verify", "failed:verify:mismatch"
# In the MLIR of `quantized`: its gain, and the same made 1.0005.
GAIN, WRONG_GAIN = "0x080000000000803F", "0x080000006210803F"
CHANGE_GAIN = f"sed -i s/{GAIN}/{WRONG_GAIN}/ model.mlir"


def narrow_and_tiny():
    model = narrow()
    text = "(float[16,64] x) => (float[16,64] z) <float k={1e-5}> { s = Sin(x) z = Mul(s, k) }"
    tiny = with_weights(text)
    for field in ("node", "initializer", "output"):
        getattr(model.graph, field).extend(getattr(tiny.graph, field))
    return model


def write_models(folder):
    faults = {
        "tiny-wrong": (narrow_and_tiny, Fault("operator", "s", "Cos")),
        "narrow": (narrow, None),
        "narrow-wrong": (narrow, Fault("operator", "b", "Tanh")),
        "quantized": (quantized, None),
        "quantized-wrong": (quantized, Fault("constant", "gain", 1.0005)),
    }
    for name, (build, fault) in faults.items():
        write_case(folder / name, build())
        if fault:
            (folder / name / FAULT_FILE).write_text(json.dumps(fault))


@pytest.fixture(scope="module")
def checked(module_cli):
    write_models(module_cli.folder / "m")
    return module_cli("-s", "m", "--iree", write_toolchain(module_cli.folder / "iree"))


def test_rounding_passes_and_says_so_with_its_figures(checked, module_cli):
    for name in ("narrow", "quantized"):
        result = checked.results[name]
        assert (verdict(result), result["within_rounding"]) == (PASSED, True)
        assert 0 < result["rounding"]["error"] < 4 * result["rounding"]["noise"]
        assert f"m/{name}: passed against onnxruntime, within rounding" in checked.out
        assert "rounding moves the" in (module_cli.site / "cases" / f"m~{name}.html").read_text()
    assert "pieces" not in checked.results["narrow"]["rounding"]
    assert checked.results["quantized"]["rounding"]["pieces"] == 4


def test_a_fault_fails_and_one_that_rounding_hides_names_its_piece(checked):
    assert verdict(checked.results["narrow-wrong"]) == WRONG
    hidden = checked.results["quantized-wrong"]
    assert verdict(hidden) == WRONG
    assert hidden["rounding"]["error"] < 4 * hidden["rounding"]["noise"]
    assert "the first wrong piece ends at node 2, Mul 'c' (Erf, Mul)" in hidden["message"]


def test_rounding_in_one_output_excuses_no_wrong_answer_in_a_tiny_one(checked):
    result = checked.results["tiny-wrong"]
    assert verdict(result) == "error:verify:reference"
    assert "zeros would match 'z'" in result["message"]


def test_a_tolerance_of_the_users_decides_alone(checked, module_cli):
    result = module_cli("-s", "m", "-m", "narrow", "--rtol", "1e-3", "--name", "own").results[
        "narrow"
    ]
    assert verdict(result) == WRONG
    assert "rounding" not in result


@pytest.mark.parametrize(
    ("fault", "why"),
    [
        ('[ "${PWD##*/}" != pieces ] || kill -SEGV $$', "its pieces cannot be checked"),
        # A fault that goes away when inner values are shown, as one in a fusion would.
        (
            '[ "${PWD##*/}" = pieces ] || ' + CHANGE_GAIN,
            "answers otherwise",
        ),
    ],
)
def test_where_neither_way_can_tell_there_is_no_verdict(cli, fault, why):
    write_case(cli.folder / "m", quantized())
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"main": f"{fault}; {COMPILE}"})
    result = cli("-s", "m", "--iree", tools).results["m"]
    assert verdict(result) == "error:verify:reference"
    assert why in result["message"]


def test_sound_pieces_excuse_no_output_that_is_a_constant(cli):
    text = "(float[4,3] x) => (int64[1,3] y, float[3] c) { e = Exp(x) y = ArgMax(e) }"
    write_case(cli.folder / "m", with_weights(text, c=np.float32([0.5, 1.5, 2.5])))
    (cli.folder / "m" / FAULT_FILE).write_text(json.dumps(Fault("constant", "c", 1.002)))
    assert (
        verdict(cli("-s", "m", "--iree", write_toolchain(cli.folder / "iree")).results["m"])
        == WRONG
    )


@pytest.mark.parametrize(
    ("gain", "expected"), [(1.0005, WRONG), (1, "error:verify:reference")], ids=["wrong", "sound"]
)
def test_an_undefined_output_excuses_no_wrong_piece_but_its_own(cli, gain, expected):
    model = quantized()
    beside = with_weights(
        "(float[512,256] x) => (int64[512,1] z) { l = Log(x) z = ArgMax<axis=1>(l) }"
    )
    model.graph.node.extend(beside.graph.node)
    model.graph.output.extend(beside.graph.output)
    write_case(cli.folder / "m", model)
    (cli.folder / "m" / FAULT_FILE).write_text(json.dumps(Fault("constant", "gain", gain)))
    result = cli("-s", "m", "--iree", write_toolchain(cli.folder / "iree")).results["m"]
    assert verdict(result) == expected, result.get("message")
    assert ("wrong piece ends at node 2" in result["message"]) == (expected == WRONG)


def test_an_undefined_element_takes_no_doubt_about_another_output_with_it(cli):
    text = """(float[1,2] x, float[2] w) => (int64[1,1] y, float[2] z) {
        s = Sin(x) y = ArgMax<axis=1>(s) r = Sqrt(w) z = Relu(r) }"""
    doubtful, right = (
        [np.float32([x]), np.float32([w, 1])] for x, w in (([0, 1], -1), ([1, 4], 1))
    )
    write_case(cli.folder / "m", with_weights(text), (doubtful, []), (right, []))
    in_a_fusion = (
        f'[ "${{PWD##*/}}" = pieces ] || sed -i s/onnx.Sin/onnx.Cos/ model.mlir; {COMPILE}'
    )
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"main": in_a_fusion})
    assert verdict(cli("-s", "m", "--iree", tools).results["m"]) == "error:verify:reference"


def test_stored_outputs_may_round_otherwise_but_not_be_wrong(cli):
    model, x = quantized(), normal(512, 256).astype(np.float32)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    (y,) = session.run(None, {"x": x * np.float32(1 + 1e-5)})
    write_case(cli.folder / "m" / "other-cpu", model, ([x], [y]))
    write_case(cli.folder / "m" / "other-model", model, ([x], [y + 5]))
    results = cli("-s", "m").results
    assert (verdict(results["other-cpu"]), results["other-cpu"]["within_rounding"]) == (
        PASSED,
        True,
    )
    assert (verdict(results["other-model"]), results["other-model"]["second_opinion"]) == (
        WRONG,
        "iree",
    )


@pytest.mark.parametrize(("name", "with_wrong_gain"), [("narrow", 0), ("quantized", 2)])
def test_a_reproducer_forgives_rounding_and_no_fault(checked, module_cli, name, with_wrong_gain):
    assert "passes too" in module_cli("reproduce", name, "-s", "m", "-o", name).out
    mlir = module_cli.folder / name / "model.mlir"
    sound = mlir.read_text()

    def status_with(old, new):
        mlir.write_text(sound.replace(old, new))
        return subprocess.run(["sh", mlir.with_name("run.sh")], capture_output=True).returncode

    assert status_with("onnx.Erf", "onnx.Tanh") == 1
    assert status_with(GAIN, WRONG_GAIN) == with_wrong_gain


@pytest.mark.parametrize("command", ["reproduce", "reduce"])
def test_triage_goes_to_the_wrong_piece(cli, command):
    write_case(cli.folder / "m", quantized())
    fault = f"{CHANGE_GAIN}; {COMPILE}"
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"main": fault})
    finished = cli(command, "m", "-s", "m", "--iree", tools, "-o", "out")
    assert "fails in the same way" in finished.out, finished.err
    nodes = onnx.load(cli.folder / "out" / "model.onnx").graph.node
    assert [node.op_type for node in nodes] == ["Mul"]
    assert "onnxruntime agrees" not in (cli.folder / "out" / "issue.md").read_text()
