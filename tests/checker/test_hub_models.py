"""Choosing Hub models, and keeping their exports, none of which needs PyTorch."""

import json
import os

import pytest

from tests.support.cli import verdict
from tests.support.servers import refusing_hub
from zoo_checker.errors import SetupError
from zoo_checker.frontends.hub import kept_exports
from zoo_checker.frontends.hub.kept_exports import KeptExports
from zoo_checker.sources import hub
from zoo_checker.sources.catalog import list_sources
from zoo_checker.sources.zoo import Zoo

BOTH = ("config.json", "model.safetensors", "onnx/model.onnx")


@pytest.fixture
def listed(tmp_path, monkeypatch):
    def list_repository(glob, files, architecture="BertModel"):
        (config := tmp_path / "config.json").write_text(
            json.dumps({"architectures": [architecture]})
        )
        monkeypatch.setattr(hub, "_files", lambda *_: ("c0", dict.fromkeys(files, 1), True))
        monkeypatch.setattr(hub, "download_from_hub", lambda *_: config)
        return hub.list_hub(f"hf:o/n{glob}")

    return list_repository


@pytest.mark.parametrize(
    ("glob", "files", "architecture", "cases"),
    [
        ("", BOTH, "BertModel", ["onnx/model"]),
        (":*.safetensors", BOTH, "BertModel", ["torch/model"]),
        ("", BOTH[:2], "GPT2LMHeadModel", ["torch/prompt", "torch/step"]),
        ("", BOTH[:2], "T5ForConditionalGeneration", ["torch/encoder", "torch/decoder"]),
        ("", BOTH[:2], "BartForSequenceClassification", ["torch/model"]),
    ],
)
def test_the_cases_of_a_repository(listed, glob, files, architecture, cases):
    listing = listed(glob, files, architecture)
    assert [case.id for case in listing.cases] == [f"hf/o/n/{name}" for name in cases]


def test_neither_route_removes_the_others_cases_from_history(listed):
    assert listed("", BOTH).source.origin != listed(":*.safetensors", BOTH).source.origin


def test_pickled_weights_are_refused(listed):
    with pytest.raises(SetupError, match="nor safetensors"):
        listed("", ("config.json", "pytorch_model.bin"))


@pytest.mark.parametrize(
    ("name", "cause"), [("gated", "it is gated; with access"), ("gone", "no such repository")]
)
def test_a_repository_that_the_hub_refuses(cli, name, cause):
    with refusing_hub(cli.folder / "hub") as env:
        finished = cli("-s", f"hf:o/{name}", env=env)
    assert finished.status == 2
    assert cause in finished.err
    assert "HF_TOKEN" in finished.err


def test_modern_is_listed_offline_and_a_case_names_the_extra(cli):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(cli.folder / "hub")}
    assert len(cli("--config", "modern", "-p", env=offline).out.splitlines()) == 18
    (result,) = cli("-s", "modern", "-m", "*resnet18*", env=offline).run["results"]
    assert verdict(result) == "error:fetch:toolchain"
    assert "pip install '.[hub]'" in result["message"]


def test_a_folder_called_modern_keeps_its_meaning(tmp_path):
    (tmp_path / "modern").mkdir()
    (tmp_path / "modern" / "a.onnx").touch()
    (listing,) = list_sources(["modern"], Zoo(), tmp_path, base=tmp_path)
    assert listing.source.listing == ("modern/a",)


def test_exports_are_bounded_and_a_damaged_one_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(kept_exports, "MOST_BYTES", 25_000)
    exports, made, out = KeptExports(tmp_path), tmp_path / "made", tmp_path / "out"
    made.mkdir()
    for age, key in enumerate("ab"):
        (made / "model.onnx").write_text(key * 10_000)
        exports.keep(key, made, ["model.*"])
        os.utime(tmp_path / "exports" / key, (age, age))
    assert exports.restore("a", out)
    assert (out / "model.onnx").read_text() == "a" * 10_000
    exports.keep("c", made, ["model.*"])
    assert [exports.restore(key, out) for key in "abc"] == [True, False, True]
    (tmp_path / "exports" / "a" / "model.onnx").write_text("b" * 10_000)
    assert not exports.restore("a", out)
