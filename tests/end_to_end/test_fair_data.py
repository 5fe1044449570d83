"""One run of the real IREE over inputs that could make it look wrong, or right, by our fault."""

import json

import numpy as np
import onnx
import pytest

from tests.support.cli import DATA, needs_real_models, verdict
from tests.support.models import X, unary, write_case
from tests.support.sensitive_models import with_weights

PASSED, WRONG = "passed:verify", "failed:verify:mismatch"
TWICE = """
func.func @twice(%a: tensor<3xf32>) -> tensor<3xf32> {
  %0 = arith.addf %a, %a : tensor<3xf32>
  return %0 : tensor<3xf32>
}"""
WEIGHTED = """
func.func @main(%a: tensor<3xf32>) -> tensor<3xf32> {
  %w = arith.constant dense_resource<NAME> : tensor<3xf32>
  %0 = arith.mulf %a, %w : tensor<3xf32>
  return %0 : tensor<3xf32>
}"""
SHORT_DATA = '{-# dialect_resources: { builtin: { w: "0x040000000000803F" } } #-}'


def write_mlir(folder, text, *flags):
    folder.mkdir(parents=True)
    (folder / "model.mlir").write_text(text)
    (folder / "run_module_io_flags.txt").write_text("\n".join(flags))


def write_generated(folder):
    kernel = ", ".join(["0.5"] * 9)
    models = {
        "image": f"(float[1,1,h,w] x) => (float[1,1,?,?] y) "
        f"<float[1,1,3,3] k = {{{kernel}}}> {{ y = Conv(x, k) }}",
        "equal-lengths": "(float[n] a, float[m] b) => (float[n] y) { y = Add(a, b) }",
        "one-sample": "(float[N,3] x) => (float[?,3] y) <float[1,3] inner> "
        "{ inner = Abs(x) y = Neg(inner) }",
        "no-size-fits": "(float[n] x) => (float[11,7] y) <int64[2] s = {11, 7}> "
        "{ y = Reshape(x, s) }",
        "given": "(float[n] x, int64[1] parts) => (float[?] y) { y = Tile(x, parts) }",
    }
    for name, text in models.items():
        write_case(folder / name, with_weights(text))


def write_stored(folder):
    add = with_weights("(float[1,seq] a, float[1,seq] b) => (float[1,seq] y) { y = Add(a, b) }")
    nine, eleven = np.ones((1, 9), np.float32), np.ones((1, 11), np.float32)
    write_case(folder / "clashing", add, ([nine, eleven], [nine]))
    clash = ([nine, eleven], [nine])
    write_case(folder / "clashing-then-right", add, clash, ([nine, nine], [2 * nine]))
    write_case(folder / "wrong-then-clashing", add, ([nine, nine], [nine]), clash)
    add.graph.node[0].name = "/unsupported/Add"
    write_case(folder / "clashing-and-named-like-a-limit", add, clash)
    for name, tensor in (("inputs", X), ("expected", X), ("outputs", -X)):
        (write_case(folder / "left-over-outputs", unary()) / name).mkdir()
        np.save(folder / "left-over-outputs" / name / "0.npy", tensor)
    write_case(
        folder / "unsorted", with_weights("(float[2] x) => (float[2] y) { y = Neg(a) a = Abs(x) }")
    )
    for name, files in {
        "split-folders": ["inputs_npy/input_0.npy", "outputs_npy/output_0.npy"],
        "split-by-name": ["input/x.npy", "expected/y.npy"],
        "expected-file": ["input_0.npy", "expected_output_0.npy"],
    }.items():
        for file, tensor in zip(files, (X, -X), strict=True):
            path = write_case(folder / name, unary()) / file
            path.parent.mkdir(exist_ok=True)
            np.save(path, tensor)
    np.savez(write_case(folder / "keys-by-role", unary()) / "io.npz", output=-X, input=X)
    np.savez(write_case(folder / "two-npz", unary()) / "inputs.npz", x=X)
    np.savez(folder / "two-npz" / "outputs.npz", y=-X)


def write_flagged(folder):
    for name, (expected, *flags) in {
        "strict-threshold": ("2.001 4.002 6.003", "--expected_f32_threshold=0.0002"),
        "loose-threshold": ("2.02 4.02 6.02", "--expected_f32_threshold=0.05"),
        "strict-rtol": ("2.001 4.002 6.003", "--expected_rtol=1e-6"),
        "loose-rtol": ("2.02 4.04 6.06", "--expected_rtol=0.02"),
        "other-types-threshold": ("2.02 4.02 6.02", "--expected_f16_threshold=1"),
        "bad-threshold": ("2 4 6", "--expected_f32_threshold=small"),
    }.items():
        data = ("--input=3xf32=1 2 3", f"--expected_output=3xf32={expected}")
        write_mlir(folder / name, TWICE, *data, *flags)
    zeros = ("--input=3xf32", "--expected_output=3xf32")
    write_mlir(folder / "valueless", TWICE, *zeros)
    write_mlir(folder / "valueless-and-wrong", TWICE, "--input=3xf32=1", zeros[1])
    write_mlir(folder / "elided-weights", WEIGHTED.replace("NAME", "__elided__"), *zeros)
    write_mlir(folder / "short-weights", WEIGHTED.replace("NAME", "w") + SHORT_DATA, *zeros)


@pytest.fixture(scope="module")
def checked(module_cli):
    folder = module_cli.folder / "m"
    for write in (write_generated, write_stored, write_flagged):
        write(folder)
    two = with_weights("(float[2,3] x) => (float[2,3] a, float[2,3] b) { a = Neg(x) b = Abs(x) }")
    one_far_off = abs(X) + np.float32(5000) * (X == 5)
    write_case(folder / "two-wrong", two, ([X], [0.2 - X, abs(X)]), ([X], [0.2 - X, one_far_off]))
    np.save(module_cli.folder / "parts.npy", [3])
    (module_cli.folder / "c.toml").write_text('[cases.given]\ninputs = { parts = "@parts.npy" }')
    return module_cli("-s", "m", "--config", "c.toml", "--input", "typo=1")


@pytest.mark.parametrize(
    ("case", "expected", "said"),
    [
        ("image", PASSED, "against onnxruntime: x 1×1×131×157; then x 1×1×96×160"),
        ("equal-lengths", PASSED, "a, b 19; then a, b 32"),
        ("one-sample", PASSED, "it ran on one shape only"),
        ("no-size-fits", "error:run:reference", "n=17 does not do, nor do"),
        ("given", PASSED, "x 17, parts 1"),
        ("clashing", "error:verify:data", "seq is 9 in 'a', but 11 in 'b'"),
        ("clashing-then-right", PASSED, "data set left out: onnxruntime too rejects"),
        ("clashing-and-named-like-a-limit", "error:verify:data", "seq is 9 in 'a'"),
        ("wrong-then-clashing", WRONG, ""),
        ("left-over-outputs", WRONG, "of inputs and expected"),
        ("unsorted", "error:import:model", "OpType: Neg is not output of any previous"),
        ("strict-threshold", WRONG, ""),
        ("loose-threshold", PASSED, ""),
        ("strict-rtol", WRONG, ""),
        ("loose-rtol", PASSED, ""),
        ("other-types-threshold", WRONG, ""),
        ("bad-threshold", "error:fetch:data", "--expected_f32_threshold: 'small' is not"),
        ("valueless", PASSED, ""),
        ("valueless-and-wrong", WRONG, ""),
        ("elided-weights", "error:compile:model", "dense_resource<__elided__> is missing"),
        ("short-weights", "error:compile:model", "dense_resource<w> is short"),
        ("two-wrong", WRONG, "'b' of test_data_set_1: 1 of 6 elements differ (the gravest of 3"),
    ],
)
def test_verdict(checked, case, expected, said):
    result = checked.results[case]
    assert verdict(result) == expected, result.get("message")
    assert said in checked.out


@pytest.mark.parametrize(
    "case", ["split-folders", "split-by-name", "expected-file", "keys-by-role", "two-npz"]
)
def test_ordinary_layouts_are_read(checked, case):
    result = checked.results[case]
    assert (verdict(result), result["reference"]) == (PASSED, "stored"), result.get("message")


def test_shapes_are_recorded_and_shown_and_an_unused_value_is_warned_of(checked, module_cli):
    assert checked.results["one-sample"]["input_shapes"] == [{"x": [1, 3]}]
    assert "x 1×1×131×157" in (module_cli.site / "cases" / "m~image.html").read_text()
    assert "--dim NAME=SIZE" in checked.results["no-size-fits"]["message"]
    assert "--input typo changed nothing" in checked.err


def test_static_sizes_are_first_tried_on_the_reference(cli):
    write_generated(cli.folder / "m")
    results = cli("-s", "m", "--static", "-m", "image,equal-lengths,no-size*").results
    assert list(map(verdict, results.values())) == [PASSED, PASSED, "error:fetch:reference"]


def test_a_given_value_reaches_the_module_the_digest_and_the_repeat_command(cli):
    write_case(cli.folder / "m", with_weights("(float[n] x) => (float[n] y) { y = Sqrt(x) }"))
    flags = ["-s", "m", "--keep-artifacts", "--json", "run.json", "--input"]
    digests = set()
    for text, roots in (("x=4,9", [2, 3]), ("x=16,25", [4, 5])):
        cli(*flags, text)
        (output,) = cli.workdir.glob("artifacts/*/set0_output_0.npy")
        run = json.loads((cli.folder / "run.json").read_text())
        assert (np.load(output).tolist(), run["arguments"]) == (roots, ["--input", text])
        digests.add(run["results"][0]["digest"])
    assert len(digests) == 2


def test_the_users_integer_tolerance_overrides_a_python_cases(cli):
    onnx.save(unary(element=onnx.TensorProto.INT32, shape=(2,)), cli.folder / "neg.onnx")
    (cli.folder / "cases.py").write_text(
        "import numpy as np, onnx\nfrom zoo_runner import case\n"
        "@case(int_tolerance=1)\n"
        "def near(): return onnx.load('neg.onnx'), [np.int32([1, 2])], [np.int32([0, -2])]"
    )
    runs = [cli("-s", "cases.py", *flags) for flags in ([], ["--int-tolerance", 0])]
    assert [verdict(run.results["cases/near"]) for run in runs] == [PASSED, WRONG]


@needs_real_models
def test_the_odd_inputs(cli):
    results = cli("-s", DATA / "odd-inputs").results
    assert {case: verdict(r) for case, r in results.items() if verdict(r) != PASSED} == {
        "clashing-lengths": "error:verify:data",
        "missing-weights": "error:compile:model",
        "strict-threshold-flag": WRONG,
        "unsorted-nodes": "error:import:model",
    }
    assert len(results) == 9
