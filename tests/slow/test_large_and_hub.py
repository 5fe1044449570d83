"""A real repository of the Hugging Face Hub, and a model that no protobuf can hold."""

import re
import shutil

import numpy as np
import onnx
import pytest
from onnx import helper

from tests.support.cli import verdict
from tests.support.models import model_of, value

MINILM = "hf:Xenova/all-MiniLM-L6-v2"
SIZES = ("--dim", "sequence_length=128", "--dim", "batch_size=2")


def test_minilm_online_and_then_offline(cli):
    home = {"HF_HOME": str(cli.folder / "hub")}
    offline = home | {"HF_HUB_OFFLINE": "1"}
    assert "is not in the cache" in cli("-s", MINILM, env=offline).err

    cli("-s", f"{MINILM}:model.onnx", "--until", "import", "-k", env=home)
    online = cli("-s", MINILM, "--until", "import", env=home)
    assert online.summary == "Total:2 Skipped:0 Passed:2 Failed:0"
    # Only what -k asked for stays in the cache.
    assert [file.name for file in (cli.folder / "hub").rglob("*.onnx")] == ["model.onnx"]
    assert not list(cli.workdir.glob("runs/*"))

    (commit,) = (folder.name for folder in cli.folder.glob("hub/hub/*/snapshots/*"))
    again = cli("-s", f"{MINILM}@{commit}:model.onnx", *SIZES, env=offline)
    (source,), (whole,) = again.run["sources"], again.run["results"]
    assert (whole["case"], len(source["revision"])) == ("hf/Xenova/all-MiniLM-L6-v2/onnx/model", 40)
    assert (verdict(whole), whole["dimensions"]["sequence_length"]) == ("passed:verify", 128)


@pytest.mark.long
def test_a_fault_planted_in_minilms_attention(cli):
    home = {"HF_HOME": str(cli.folder / "hub")}
    # With one token, as sizes of 1 would give, this attention is as good as the right one.
    cli("-s", f"{MINILM}:model.onnx", "--until", "import", "-k", env=home)
    (mlir,) = cli.workdir.glob("artifacts/*/model.mlir")
    scaling = r'(onnx\.)Div(".*-> !torch.vtensor<\[\?,12,)'
    text, count = re.subn(scaling, r"\1Mul\2", mlir.read_text())
    mlir.write_text(text)
    edited = cli("-s", f"{MINILM}:model.onnx", "--from", "compile", env=home)
    assert (count, edited.summary) == (6, "Total:1 Skipped:0 Passed:0 Failed:1")


@pytest.mark.long
def test_minilm_in_int8_passes_by_its_pieces(cli):
    home = {"HF_HOME": str(cli.folder / "hub")}
    (result,) = cli("-s", f"{MINILM}:model_quantized.onnx", *SIZES, env=home).run["results"]
    assert verdict(result) == "passed:verify"
    assert result["rounding"]["piece_error"] < 1e-5 < 1e-2 < result["rounding"]["error"]


def test_a_model_of_over_2_gib(cli):
    rows, width, nodes, weights = 1 << 18, 1100, [], []
    (folder := cli.folder / "m").mkdir()
    for name in "ab":
        table = np.memmap(folder / name, np.float32, "w+", shape=(rows, width))
        table[: 1 << 15, 0] = np.arange(1 << 15) + ord(name)
        table.flush()
        weight = onnx.TensorProto(name=name, data_type=1, dims=table.shape, data_location=1)
        weight.external_data.add(key="location", value=name)
        weights.append(weight)
        nodes.append(helper.make_node("Gather", [name, "ids"], [f"of_{name}"]))
    np.float32([5]).tofile(folder / "small")
    weights.append(onnx.TensorProto(name="small", data_type=1, dims=[1], data_location=1))
    weights[-1].external_data.add(key="location", value="small")
    nodes.append(helper.make_node("Sum", ["of_a", "of_b", "small"], ["y"]))
    inputs, outputs = [value("ids", [4], onnx.TensorProto.INT64)], [value("y", [4, width])]
    model = model_of(nodes, inputs, outputs, initializer=weights, opsets=(("", 13),))
    onnx.save(model, folder / "model.onnx")
    result = cli("-s", "m").results["m"]
    shutil.rmtree(folder)
    assert (verdict(result), result.get("notes")) == ("passed:verify", None)
    assert result["module_bytes"] < 1 << 20
