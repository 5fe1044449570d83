"""Generated inputs that would hide a fault, or lead where the reference is no judge."""

import re
import subprocess

import numpy as np

from tests.support.cli import verdict
from tests.support.models import write_case
from tests.support.sensitive_models import normal, with_weights
from tests.support.stand_ins import COMPILE, stand_in_toolchain

W = normal(32, 20).astype("f4")
# Each has a Sin that the usual inputs leave without effect, and the data set that shows it.
HIDING = {
    "branch": (
        """(bool flag, float[4] x) => (float[4] y) { y = If(flag) <
            then_branch = t () => (float[4] a) { a = Sin(x) },
            else_branch = e () => (float[4] b) { b = Identity(x) }> }""",
        "with their switches turned",
    ),
    "zero": (
        "(int64[1] n, float[4] x) => (float[4] y) { c = Cast<to=1>(n) s = Sin(x) y = Mul(s, c) }",
        "with their switches turned",
    ),
    "nan": (
        """(float[4,32] x) => (float[4,20] y, float[4,32] z) {
            l = Log(x) m = MatMul(l, W) y = Sin(m) z = Abs(x) }""",
        "above zero",
    ),
    "threshold": (
        """(float[64] x) => (float[64] y) <float t={2}> {
            d = Sub(x, t) r = Relu(d) s = Sin(r) y = Mul(r, s) }""",
        "of up to 8",
    ),
    "score": (
        """(float[64] x) => (float[64] z, float[1] y) <float t={2}> {
            z = Abs(x) d = Sub(x, t) r = Relu(d) s = Sin(r) p = Mul(r, s) y = ReduceSum(p) }""",
        "of up to 8",
    ),
}
NO_JUDGE = {
    "overflow": (
        """(float[4,768] x) => (float16[4,1] y) <float k={20}, int64[1] last={1}> {
            m = Mul(x, k) h = Cast<to=10>(m) q = Mul(h, h) n = ReduceSum(q, last) y = Sqrt(n) }""",
        "onnx's own evaluator agrees with IREE",
    ),
    "edge": (
        """(float[64,24] x) => (float[64,64] y) { n = ReduceL2<axes=[1]>(x) u = Div(x, n)
            t = Transpose(u) g = MatMul(u, t) y = Acos(g) }""",
        "it decides which elements are finite. Give it other inputs",
    ),
    "subnormal": (
        """(float[64] x) => (float[64] y) <float k={100}> {
            m = Mul(x, k) a = Abs(m) n = Neg(a) e = Exp(n) y = Log(e) }""",
        "the logarithm of a subnormal number",
    ),
}


def check(cli, texts, fault=None, *more, **weights):
    for name, text in texts.items():
        used = {key: value for key, value in weights.items() if key in text}
        write_case(cli.folder / "m" / name, with_weights(text, **used))
    faults = {"main": f"sed -i {fault} model.mlir; {COMPILE}"} if fault else None
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults=faults)
    return cli("-s", "m", "--iree", tools, "--retries", 0, *more).results


def test_what_the_usual_inputs_leave_untried_passes_and_fails_by_another_data_set(cli):
    texts = {name: text for name, (text, _) in HIDING.items()}
    for result in check(cli, texts, W=W).values():
        assert (verdict(result), result["data_sets"], result.get("notes")) == (
            "passed:verify",
            2,
            None,
        )
    for tolerance in ([], ["--rtol", "1e-5"]):
        found = check(cli, {}, "s/onnx.Sin/onnx.Cos/", *tolerance)
        assert {name: result["mismatch"]["data_set"] for name, result in found.items()} == {
            name: f"generated inputs {data_set}" for name, (_, data_set) in HIDING.items()
        }


def test_another_range_that_matches_moves_no_figure(cli):
    text = """(float[4,32] x) => (float[4,20] y, bool[4,32] far) <float t={2}> {
        m = MatMul(x, W) y = Sin(m) far = Greater(x, t) }"""
    found = check(cli, {"wide": text, "usual": text.replace("t={2}", "t={0}")}, W=W)
    wide, usual = found["wide"], found["usual"]
    assert (wide["data_sets"], usual["data_sets"]) == (2, 1)
    assert 0 < wide["tolerance_used"] == usual["tolerance_used"]


def test_extra_sets_move_no_figure_and_keep_their_rounding_under_a_users_tolerance(cli):
    text = """(int64[1] n, float[64,1024] x) => (float[64,128] y) <float k={3000}, float o={1}> {
        c = Cast<to=1>(n) d = Mul(c, k) e = Add(d, o) q = Mul(x, e) y = MatMul(q, V) }"""
    texts = {"m": text, "calm": text.replace("3000", "0")}
    found = check(cli, texts, V=normal(1024, 128).astype("f4") / 30)
    assert (found["m"]["within_rounding"], found["calm"].get("within_rounding")) == (True, None)
    assert 0 < found["m"]["tolerance_used"] == found["calm"]["tolerance_used"]

    asked = ["-s", "m/m", "--iree", "iree", "--atol", "2e-5", "--rtol", "0"]
    strict = cli(*asked).results["m"]
    assert (verdict(strict), strict["data_sets"]) == ("passed:verify", 2)
    assert "passes too" in cli("reproduce", "m", *asked, "-o", "out").out
    (again,) = cli("--config", "out/case.toml").results.values()
    assert (verdict(again), again["data_sets"]) == ("passed:verify", 2)
    assert verdict(cli(*asked, "--atol", "1e-9").results["m"]) == "failed:verify:mismatch"


def test_a_failure_on_an_extra_set_is_not_reduced_to_rounding(cli):
    text = """(int64[1] n, float[64,1024] x, float[64,128] w) => (float[64,128] y)
        <float k={3000}, float o={1}> { c = Cast<to=1>(n) d = Mul(c, k) e = Add(d, o) q = Mul(x, e)
        m = MatMul(q, V) s = Sin(w) p = Mul(s, d) y = Add(m, p) }"""
    write_case(cli.folder / "m", with_weights(text, V=normal(1024, 128).astype("f4") / 30))
    is_fused = "grep -q onnx.MatMul model.mlir && ! grep -qE '^ *return .*,.* :' model.mlir"
    fault = f"{is_fused} && sed -i s/onnx.Sin/onnx.Cos/ model.mlir; {COMPILE}"
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"main": fault})
    finished = cli("reduce", "m", "-s", "m", "--iree", tools, "--atol", "2e-5", "--rtol", 0)
    assert re.search(r"Reduced .*MatMul.*Sin.* by up to [\d.]+e\+03", finished.out, re.DOTALL)


def test_an_output_that_no_inputs_move_is_named(cli):
    text = """(float[4] x) => (bool[4] y, int64[1] size) <float t={999}> {
        y = Greater(x, t) size = Shape(x) }"""
    assert check(cli, {"still": text})["still"]["notes"] == [
        "'y' is constant for these inputs, and so shows little; see --input"
    ]


def test_a_small_output_hides_no_fault_behind_a_nan_in_a_branch_or_just_above_atol(cli):
    small = """(float[64] x) => (float[64] y) <float k={{{}}}> {{
        a = {}(x) s = Sin(a) y = Mul(s, k) }}""".format
    branch = HIDING["branch"][0].replace("a = Sin(x)", "s = Sin(x) a = Mul(s, K)")
    texts = {"nan": small(5e-5, "Sqrt"), "near": small(1.5e-4, "Cos"), "branch": branch}
    found = check(cli, texts, K=np.array(5e-5, "f4"))
    assert set(map(verdict, found.values())) == {"passed:verify"}
    # All stay within atol.
    found = check(cli, {}, "s/onnx.Sin/onnx.Cos/")
    assert set(map(verdict, found.values())) == {"error:verify:reference"}
    found = check(cli, {}, "s/onnx.Sin/onnx.Cos/", "--rtol", "1e-6")
    assert set(map(verdict, found.values())) == {"error:verify:reference"}
    found = check(cli, {}, "s/onnx.Sin/onnx.Cos/", "--atol", "1e-6")
    assert {name: result["status"] for name, result in found.items()} == {
        "nan": "failed",
        "near": "failed",
        "branch": "error",
    }


def test_a_users_atol_does_not_blame_iree_for_cancellation_on_inputs_of_ours(cli):
    text = """(int64[1] n, float[256] x) => (float[256] y) <float k={-4}, float o={1}> {
        c = Cast<to=1>(n) d = Mul(c, k) a = Add(x, d) e = Erf(a) y = Add(e, o) }"""
    # Its second output needs the room for rounding.
    both = """(int64[1] n, float[256] x) => (float[256] y, float[256] z)
        <float k={-4}, float o={1}, float b={3000}> {
        c = Cast<to=1>(n) d = Mul(c, k) a = Add(x, d) e = Erf(a) y = Add(e, o)
        t = Tanh(x) u = Mul(t, c) v = Mul(u, b) z = Cos(v) }"""
    found = check(cli, {"m": text, "both": both}, "", "--atol", "0", "--rtol", "1e-4")
    assert list(map(verdict, found.values())) == ["error:verify:reference"] * 2
    assert all("a tolerance that was set for other" in one["message"] for one in found.values())

    cli("reproduce", "m", "-s", "m/m", "--atol", "1e-6", "--rtol", "1e-4", "-o", "out")
    described = cli.folder / "out" / "expected.json"
    described.write_text(described.read_text().replace('"atol": 1e-06', '"atol": 0'))
    ended = subprocess.run(["sh", cli.folder / "out" / "run.sh"], capture_output=True)
    assert (ended.returncode, b"CANNOT TELL" in ended.stderr) == (2, True)


def test_the_pieces_are_compiled_once_for_a_users_tolerance_and_the_default(cli):
    # The usual n is 0, so only an extra data set shows the fault, and only in a piece.
    text = """(int64[1] n, float[256] x) => (float[256] y) <float b={3e6}> {
        c = Cast<to=1>(n) t = Tanh(x) u = Mul(t, c) s = Sin(u) v = Mul(s, b) y = Cos(v) }"""
    write_case(cli.folder / "m" / "m", with_weights(text))
    count = f'case $PWD in */pieces) echo >>"{cli.folder}/count";; esac'
    faults = {"main": f"{count}; sed -i s/onnx.Sin/onnx.Tanh/ model.mlir; {COMPILE}"}
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults=faults)
    found = cli("-s", "m", "--iree", tools, "--retries", 0, "--atol", "1e-6").results
    assert verdict(found["m"]) == "failed:verify:mismatch"
    assert found["m"]["rounding"]["wrong_piece"]
    assert (cli.folder / "count").read_text() == "\n"


def test_a_reproducers_configuration_sets_no_atol_that_would_let_zeros_pass(cli):
    text = "(float[64] x) => (float[64] y) <float k={0.00001}> { s = Sin(x) y = Mul(s, k) }"
    check(cli, {"m": text}, "s/onnx.Sin/onnx.Cos/", "-C")
    cli("reproduce", "m", "-s", "m/m", "--rtol", "1e-2", "-o", "out")
    assert (cli.folder / "out" / "case.toml").read_text().splitlines()[1:] == ["rtol = 0.01"]
    (result,) = cli("--config", "out/case.toml", "--iree", "iree").results.values()
    assert verdict(result) == "error:verify:reference"


def test_iree_is_not_blamed_where_the_reference_is_no_judge_but_a_fault_there_is_found(cli):
    found = check(cli, {name: text for name, (text, _) in NO_JUDGE.items()})
    for name, (_, why) in NO_JUDGE.items():
        assert verdict(found[name]) == "error:verify:reference"
        assert why in found[name]["message"]
    found = check(cli, {}, "-E 's/onnx.(Sqrt|Acos|Log)/onnx.Tanh/'")
    assert set(map(verdict, found.values())) == {"failed:verify:mismatch"}
