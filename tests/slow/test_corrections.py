"""History from before the rules were corrected: the upgrade alone is no regression and no fix."""

import json

import numpy as np
import pytest

from tests.support.cli import verdict
from tests.support.models import X, unary, write_case
from tests.support.sensitive_models import narrow, normal, with_weights
from tests.support.stand_ins import COMPILE, RUN, stand_in_toolchain
from zoo_checker.execution.case_data import CaseData
from zoo_checker.verification import matching

CRASH = "kill -SEGV $$"
NO_DEMOTION = "--iree-input-demote-f64-to-f32=false"
NEW_KEYS = ("rules", "model_digest", "corrected", "rounding", "input_shapes")


def as_format_1_began(cli):
    for path in cli.run_files():
        run = json.loads(path.read_text())
        for result in run["results"]:
            for key in NEW_KEYS:
                result.pop(key, None)
        path.write_text(json.dumps(run))


def changes(cli):
    cli("diff", "--json", "diff.json")
    diff = json.loads((cli.folder / "diff.json").read_text())
    return {kind: diff[kind] for kind in ("regressed", "fixed", "suite-changed") if diff[kind]}


def test_only_what_irees_default_demotion_changes_is_no_news(cli):
    for name in ("needs", "suffers", "mended", "broken"):
        write_case(cli.folder / "m" / name, unary(name=name), ([X], [-X]))

    def night(day, **faults):
        version = f"3.15.0rc2027010{day} @ {str(day) * 40}"
        stand_in_toolchain(cli.folder / "iree", version=version, compile_faults=faults)
        return cli("-s", "m", "--iree", "iree")

    night(1, needs=CRASH, mended=CRASH)
    as_format_1_began(cli)
    by_demotion = 'case "$*" in *{}*) {};; *) {};; esac'.format
    faults = {
        "needs": by_demotion(NO_DEMOTION, CRASH, COMPILE),
        "suffers": by_demotion(NO_DEMOTION, COMPILE, CRASH),
    }
    night(2, **faults, broken=CRASH)
    assert changes(cli) == {
        "regressed": ["m/broken"],
        "fixed": ["m/mended"],
        "suite-changed": ["m/needs", "m/suffers"],
    }
    night(3, needs=CRASH, broken=CRASH)
    assert changes(cli) == {"regressed": ["m/needs"], "fixed": ["m/suffers"]}


def test_a_pass_within_rounding_is_no_fix_of_an_old_wrong_answer(cli):
    write_case(cli.folder / "m" / "a", narrow(), ([normal(16, 64).astype("float32")], []))
    # The default tolerance, but set by the user, judges as the old rules did.
    old = cli("-s", "m", "--rtol", "1e-3")
    as_format_1_began(cli)
    new = cli("-s", "m")
    assert [verdict(run.results["a"]) for run in (old, new)] == [
        "failed:verify:mismatch",
        "passed:verify",
    ]
    assert old.results["a"]["digest"] == new.results["a"]["digest"]
    assert changes(cli) == {"suite-changed": ["m/a"]}

    fault = f"sed -i s/onnx.Erf/onnx.Tanh/ model.mlir; {COMPILE}"
    cli(
        "-s", "m", "--iree", stand_in_toolchain(cli.folder / "iree", compile_faults={"main": fault})
    )
    assert changes(cli) == {"regressed": ["m/a"]}


def test_data_that_is_now_read_or_hashed_otherwise_neither_makes_nor_hides_news(cli, monkeypatch):
    for name in ("misread", "named", "renamed"):
        write_case(cli.folder / "m" / name, unary(name=name))
    np.save(cli.folder / "m/named/input_x.npy", X)
    np.save(cli.folder / "m/renamed/input_0.npy", X)
    bools = write_case(cli.folder / "m/misread", unary("Not", element=9))
    np.savez(bools / "io.npz", x=np.full(X.shape, 2, np.uint8).view(bool), y=X == 0)
    with monkeypatch.context() as as_released:
        as_released.setattr(CaseData, "digest", CaseData.first_digest)
        as_released.setattr(matching, "with_plain_booleans", lambda tensor: tensor)
        assert verdict(cli("-s", "m").results["misread"]) == "failed:verify:mismatch"
    as_format_1_began(cli)
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults={"named": CRASH})
    cli("-s", "m", "--iree", tools)
    assert changes(cli) == {"regressed": ["m/named"], "suite-changed": ["m/misread"]}

    digest = cli("-s", "m", "-m", "renamed").results["renamed"]["digest"]
    (cli.folder / "m/renamed/input_0.npy").rename(cli.folder / "m/renamed/input_x.npy")
    assert cli("-s", "m", "-m", "renamed").results["renamed"]["digest"] != digest


def test_f64_is_demoted_only_in_models_that_have_none(cli, shared_workdir):
    doubles = X.astype("float64")
    write_case(cli.folder / "m" / "doubles", unary(element=11), ([doubles], [-doubles]))
    names = "bvlc_alexnet,doubles,test_det_2d"
    finished = cli("-s", "light", "-s", "m", "-s", "ops", "-m", names, "-w", shared_workdir)
    assert [verdict(finished.results[n]) for n in ("bvlc_alexnet", "doubles")] == [
        "passed:verify"
    ] * 2
    assert NO_DEMOTION in cli.text(finished.results["test_det_2d"]["commands"])


def test_a_regression_on_the_night_of_the_upgrade_can_be_fixed_and_keeps_no_old_baseline(cli):
    np.save(write_case(cli.folder / "m" / "a", unary()) / "input_x.npy", X)
    with pytest.MonkeyPatch.context() as as_released:
        as_released.setattr(CaseData, "digest", CaseData.first_digest)
        cli("-s", "m")
    as_format_1_began(cli)

    def night(day, **faults):
        version = f"3.15.0rc2027010{day} @ {str(day) * 40}"
        stand_in_toolchain(cli.folder / "iree", version=version, run_faults=faults)
        cli("-s", "m", "--iree", "iree")
        return changes(cli)

    assert night(1, main=CRASH) == {"regressed": ["m/a"]}
    assert night(2) == {"fixed": ["m/a"]}
    night(3)
    assert night(4, main=CRASH) == {"regressed": ["m/a"]}
    assert "last passed with" not in cli("diff").out


def test_renaming_data_so_that_it_passes_is_no_fix(cli):
    model = with_weights("(float[3] b, float[3] a) => (float[3] y) { y = Sub(b, a) }")
    folder, a, b = write_case(cli.folder / "m" / "sub", model), np.ones(3, "f4"), np.zeros(3, "f4")
    for name, tensor in (("input_0", a), ("input_1", b), ("output_0", b - a)):
        np.save(folder / f"{name}.npy", tensor)
    assert verdict(cli("-s", "m").results["sub"]) == "failed:verify:mismatch"
    for old, new in ("0a", "1b"):
        (folder / f"input_{old}.npy").rename(folder / f"input_{new}.npy")
    cli("-s", "m")
    assert changes(cli) == {"suite-changed": ["m/sub"]}


def test_the_whole_range_of_a_quantized_input_finds_a_fault_that_is_no_regression(cli):
    def quantized(name, nodes):
        nodes = f"{{ d = DequantizeLinear(x, step) e = DequantizeLinear(z, step) {nodes} }}"
        text = f"(int8[64] x, int8[64] z) => (float[64] y) <float step={{0.1}}> {nodes}"
        write_case(cli.folder / "m" / name, with_weights(text))

    quantized("old", "p = Mul(d, e) y = Abs(p)")
    quantized("new", "y = Sin(d)")
    quantized("half", "r = Sqrt(d) s = ReduceSum(r) y = Add(s, r)")
    quantized("mended", "y = Neg(d)")
    crash = {"main": f"grep -q onnx.Neg model.mlir && {CRASH}; {RUN}"}
    tools = stand_in_toolchain(cli.folder / "iree", run_faults=crash)
    with pytest.MonkeyPatch.context() as as_released:
        as_released.setattr(
            "zoo_checker.verification.variations.takes_any_integer", lambda _: False
        )
        cli("-s", "m", "--iree", tools)
    as_format_1_began(cli)
    fault = f"sed -i -e s/onnx.Abs/onnx.Relu/ -e s/onnx.Sin/onnx.Cos/ model.mlir; {COMPILE}"
    crash = {"main": f'grep -q onnx.Cos model.mlir && case "$*" in *set1*) {CRASH};; esac; {RUN}'}
    stand_in_toolchain(tools, compile_faults={"main": fault}, run_faults=crash)
    results = cli("-s", "m", "--iree", tools).results
    assert changes(cli) == {
        "regressed": ["m/new"],
        "fixed": ["m/mended"],
        "suite-changed": ["m/old"],
    }
    assert "over the whole range" in results["old"]["message"]
    assert results["new"]["cause"] == "mismatch"
    assert verdict(results["half"]) == "passed:verify"
