"""Hub models in PyTorch that have to be downloaded, or cannot be."""

import json

import pytest

from tests.support.cli import verdict
from tests.support.servers import refusing_hub


@pytest.mark.parametrize("stage", ["import", pytest.param("verify", marks=pytest.mark.long)])
def test_a_real_timm_model_with_other_settings(cli, stage):
    flags = ["--mode", "turbine", "--static", "--dim", "batch_size=1", "--dtype", "fp16"]
    cli("-s", "hf:timm/resnet18.a1_in1k", *flags, "--until", stage, "--json", "run.json")
    run = json.loads((cli.folder / "run.json").read_text())
    (result,), (source,) = run["results"], run["sources"]
    assert (verdict(result), result["dimensions"]) == (f"passed:{stage}", {"batch_size": 1})
    pinned = f"hf:timm/resnet18.a1_in1k@{result['revision']}:*.safetensors"
    assert source["arguments"] == ["-s", pinned]


def test_a_gated_and_a_missing_model_of_the_suite_are_errors_that_say_so(cli):
    with refusing_hub(cli.folder / "hub") as env:
        results = cli("-s", "modern", "-m", "*resnet18*,*dinov2*", "-j", 1, env=env).run["results"]
    assert [verdict(result) for result in results] == ["error:fetch:download"] * 2
    assert [result["message"].partition(";")[0] for result in results] == [
        "facebook/dinov2-small is missing or private",
        "timm/resnet18.a1_in1k is gated",
    ]
