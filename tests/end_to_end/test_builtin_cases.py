"""What IREE 3.14.0 really does with onnx's own cases."""

import pytest

from tests.support.cli import verdict

EXPECTED = {
    "test_add": ("passed:verify", None),
    "test_cast_DOUBLE_to_FLOAT": ("passed:verify", None),
    "test_cast_FLOAT_to_BFLOAT16": ("passed:verify", None),
    "test_reduce_sum_empty_set": ("passed:verify", None),
    "test_cast_FLOAT_to_INT2": ("failed:import:diagnostic", "cannot import tensors of INT2"),
    "test_string_concat": ("failed:compile:diagnostic", "cannot lower onnx.StringConcat"),
    "test_sequence_insert_at_back": (
        "failed:compile:diagnostic",
        "cannot lower onnx.SequenceInsert",
    ),
    "test_ai_onnx_ml_binarizer": (
        "failed:compile:diagnostic",
        "cannot lower ai.onnx.ml::Binarizer",
    ),
    "test_reshape_allowzero_reordered": (
        "failed:compile:crash:SIGFPE",
        "iree-compile crashed with SIGFPE in ConvertTorchToLinalg, on torch.aten.view",
    ),
    "test_rotary_embedding_expanded": (
        "failed:compile:crash:SIGSEGV",
        "iree-compile crashed with SIGSEGV in ConvertTorchOnnxToTorch, on onnx.Split",
    ),
    "test_spacetodepth_crd_mode_example": (
        "failed:verify:mismatch",
        "wrong values from SpaceToDepth",
    ),
    # Its own atol is 0; at the usual 1e-7, IREE's 0 for -3e-8 would pass.
    "test_logsoftmax_small_log_probability_float32_axis_0": (
        "failed:verify:mismatch",
        "suspect reference: values from LogSoftmax",
    ),
}


@pytest.fixture(scope="module")
def checked(module_cli, shared_workdir):
    return module_cli("-s", "ops", "-m", " ".join(EXPECTED), "-w", shared_workdir)


@pytest.mark.parametrize("case", EXPECTED)
def test_verdict_and_signature(checked, case):
    result = checked.results[case]
    assert (verdict(result), result["signature"]) == EXPECTED[case]


def test_a_failure_among_named_cases_is_exit_1(checked):
    assert (checked.status, checked.summary) == (1, "Total:12 Skipped:0 Passed:4 Failed:8")


def test_every_result_has_the_fixed_keys(checked):
    fixed = {
        "case",
        "status",
        "stage",
        "verified",
        "cause",
        "signal",
        "signature",
        "reason",
        "flaky",
    }
    assert all(fixed <= result.keys() for result in checked.run["results"])
    assert (checked.run["format"], checked.run["complete"]) == (1, True)
    assert (checked.run["config"]["name"], checked.run["toolchain"]["version"]) == ("cpu", "3.14.0")


def test_a_light_model_passes(cli, shared_workdir):
    finished = cli("-s", "smoke", "-m", "squeezenet", "-w", shared_workdir)
    assert verdict(finished.results["squeezenet"]) == "passed:verify"


def test_a_demotion_flag_that_touches_an_input_is_warned_of(cli, shared_workdir):
    cases = "test_cast_DOUBLE_to_FLOAT,test_add"
    finished = cli(
        "-s", "ops", "-m", cases, "-c", "--iree-input-demote-f64-to-f32", "-w", shared_workdir
    )
    assert "Warning: ops/test_cast_DOUBLE_to_FLOAT: --iree-input-demote-f64-to-f32" in finished.err
    assert "float64 of 'input'" in finished.results["test_cast_DOUBLE_to_FLOAT"]["notes"][0]
    assert "notes" not in finished.results["test_add"]
