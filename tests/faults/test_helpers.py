"""A helper of ours that is killed or starved decides nothing, for IREE or against it."""

import numpy as np
import pytest

from tests.support.cli import verdict
from tests.support.models import X, unary, write_case
from tests.support.sensitive_models import with_weights
from tests.support.stand_ins import COMPILE, REAL, stand_in_toolchain
from zoo_checker.processes.child import Exit
from zoo_checker.results import Cause
from zoo_checker.toolchain.workbench import Workbench

KILLED = Exit(-9, "", 1)
STARVED = Exit(-9, "", 1, Cause.MEMORY)
TOO_SLOW = Exit(-9, "", 1, Cause.TIMEOUT)
ROUNDING = """(float[4000] x) => (float[4000] y) <float k={6000}> {
    t = Tanh(x) v = Mul(t, k) y = Cos(v) }"""


def end_helper(monkeypatch, name, ending, spared=0):
    real, calls = Workbench.run_helper, []

    def run_helper(self, script, *arguments, **options):
        calls.extend([script] if script.name == name else [])
        is_hit = script.name == name and len(calls) > spared
        return ending if is_hit else real(self, script, *arguments, **options)

    monkeypatch.setattr(Workbench, "run_helper", run_helper)


def checked(cli, *arguments):
    return verdict(cli("-s", "m", "--retries", 0, *arguments).results["a"])


@pytest.mark.parametrize(("ending", "reason"), [(KILLED, "killed"), (STARVED, "toolchain")])
def test_an_extra_data_set_is_not_dropped_with_its_fault(cli, monkeypatch, ending, reason):
    text = "(float[4] x, bool c) => (float[4] y) { n = Neg(x) y = Where(c, x, n) }"
    write_case(cli.folder / "m" / "a", with_weights(text))
    on_the_second = f'case "$*" in *set1_*) kill -SEGV $$;; esac; {REAL.runtime} "$@"'
    tools = stand_in_toolchain(cli.folder / "iree", run_faults={"main": on_the_second})
    assert checked(cli, "--iree", tools) == "failed:run:crash:SIGSEGV"
    end_helper(monkeypatch, "run_onnxruntime.py", ending, spared=1)
    assert checked(cli, "--iree", tools) == f"error:run:{reason}"


@pytest.mark.parametrize("ending", [KILLED, STARVED, TOO_SLOW])
def test_rounding_that_cannot_be_measured_is_no_failure_but_a_gross_fault_is(
    cli, monkeypatch, ending
):
    write_case(cli.folder / "m" / "a", with_weights(ROUNDING))
    assert cli("-s", "m").results["a"]["within_rounding"]
    end_helper(monkeypatch, "measure_spread.py", ending)
    assert checked(cli) == "error:verify:reference"
    fault = {"main": f"sed -i s/onnx.Cos/onnx.Sin/ model.mlir; {COMPILE}"}
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults=fault)
    assert checked(cli, "--iree", tools) == "failed:verify:mismatch"


@pytest.mark.parametrize(
    ("helper", "text", "data"),
    [
        (
            "run_onnxruntime.py",
            "(float[n] a, float[n] b) => (float[n] y) { y = Add(a, b) }",
            [([np.ones(9, "f4"), np.ones(11, "f4")], [np.ones(9, "f4")])],
        ),
        (
            "check_sizes.py",
            "(float[N,3] x) => (float[?,3] y) <float[1,3] inner> { inner = Abs(x) y = Neg(inner) }",
            [],
        ),
        (
            "check_values.py",
            "(float[4,16] x) => (int64[4,1] y) { m = Log(x) y = ArgMax<axis=1>(m) }",
            [],
        ),
        (
            "evaluate.py",
            """(float[4,768] x) => (float16[4,1] y) <float k={20}, int64[1] last={1}> {
            m = Mul(x, k) h = Cast<to=10>(m) q = Mul(h, h) n = ReduceSum(q, last) y = Sqrt(n) }""",
            [],
        ),
        (
            "check_validity.py",
            "(float[2,3] x, float[4,5] z) => (float[2,5] y) { y = MatMul(x, z) }",
            [],
        ),
    ],
    ids=["inputs", "sizes", "values", "evaluator", "validity"],
)
def test_a_second_look_that_is_killed_does_not_leave_iree_to_blame(
    cli, monkeypatch, helper, text, data
):
    write_case(cli.folder / "m" / "a", with_weights(text), *data)
    end_helper(monkeypatch, helper, KILLED)
    status, _, reason = checked(cli).split(":")
    assert (status, reason) == ("error", "killed")


def test_nor_does_it_erase_a_wrong_answer_to_an_earlier_data_set(cli, monkeypatch):
    write_case(cli.folder / "m" / "a", unary(), ([X], [X]), ([X], [X]))
    # The first set's inputs are looked at, and it gets a second opinion.
    end_helper(monkeypatch, "run_onnxruntime.py", KILLED, spared=2)
    result = cli("-s", "m").results["a"]
    assert verdict(result) == "failed:verify:mismatch"
    assert "data set left out: our helper" in result["notes"][0]
