import pytest

from tests.support.cli import DATA, needs_real_models, verdict

pytestmark = needs_real_models

EXPECTED = {
    "mnist-8": ("passed:verify", None),
    "mnist-12": ("passed:verify", None),
    "super-resolution-10": ("passed:verify", None),
    "version-RFB-640": ("passed:verify", None),
    "mnist-1": ("skipped:deprecated", None),
    "shufflenet-v2-12-int8": (
        "failed:compile:diagnostic",
        "cannot lower com.microsoft::QLinearAdd",
    ),
    "mnist-8-2020": ("passed:verify", None),
    "super-resolution-10-2019": ("error:run:data", None),
    "mnist-2018-npz": ("failed:compile:diagnostic", "cannot lower onnx.Reshape"),
    "byte_sb_bidi_lstm": ("passed:verify", None),
    "pytorch-mnist": ("passed:verify", None),
    "pytorch-iris-mlp": ("passed:verify", None),
    "candy-style": ("failed:compile:diagnostic", "cannot lower onnx.ImageScaler"),
    "linear_classifier": ("failed:compile:diagnostic", "cannot lower ai.onnx.ml::LinearClassifier"),
    "sklearn-logreg-zipmap": ("failed:import:diagnostic", "cannot import a sequence of map"),
}


@pytest.fixture(scope="module")
def results(module_cli):
    sources = ["--zoo", DATA / "zoo", "-s", "zoo", "-s", DATA / "models"]
    return module_cli(*sources, "-m", "* shufflenet-v2-12-int8").results


@pytest.mark.parametrize("case", EXPECTED)
def test_verdict_and_signature(results, case):
    assert (verdict(results[case]), results[case]["signature"]) == EXPECTED[case]


def test_details(results):
    assert results["mnist-8-2020"]["data_sets"] == 3
    assert results["byte_sb_bidi_lstm"]["reference"] == "stored"
    assert results["pytorch-mnist"]["reference"] == "onnxruntime"
    assert "test_data_set_0/output_0.pb" in results["super-resolution-10-2019"]["message"]
    assert "cannot upgrade" in results["candy-style"]["notes"][0]
