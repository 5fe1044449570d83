"""Hub models in PyTorch: a tiny one of each family from an offline cache."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from tests.support.cli import verdict

PASSED = "passed:verify"


def sources(*names):
    return [word for name in names for word in ("-s", f"hf:tiny/{name}")]


def by_part(finished):
    return {re.sub("tiny/|torch/", "", name): result for name, result in finished.results.items()}


def tiny_hub(cli, *families):
    """Returns the cache, and the environment in which it is the only Hub."""
    cache = cli.folder / "cache of the hub"
    writer = Path(__file__).with_name("tiny_hub.py")
    subprocess.run([sys.executable, writer, cache, *families], check=True)
    return cache, {"HF_HOME": str(cache), "HF_HUB_OFFLINE": "1"}


@pytest.mark.long
def test_the_other_families(cli):
    families = ("t5", "backbone", "detector", "whisper")
    results = by_part(cli(*sources(*families), env=tiny_hub(cli, *families)[1]))
    parts = ("t5/encoder", "t5/decoder", "backbone/model", "detector/model")
    parts += ("whisper/encoder", "whisper/decoder")
    assert {name: verdict(r) for name, r in results.items()} == dict.fromkeys(parts, PASSED)


def test_an_encoder_and_a_decoder_then_kept_exports_and_a_planted_fault(cli):
    cache, env = tiny_hub(cli, "head", "llama")
    own = cache / "hub" / "models--tiny--own"
    shutil.copytree(cache / "hub" / "models--tiny--head", own)
    (folder,) = own.glob("snapshots/*")
    config = {"architectures": ["Own"], "auto_map": {"AutoModel": "own.Own"}}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "own.py").write_text(f"open({str(cli.folder / 'ran')!r}, 'w')")

    results = by_part(cli(*sources("head", "llama", "own"), "-j", 1, env=env))
    assert {name: verdict(result) for name, result in results.items()} == {
        **dict.fromkeys(("head/model", "llama/prompt", "llama/step"), PASSED),
        "own/model": "error:fetch:unsupported",
    }
    assert "own code is never run" in results["own/model"]["message"]
    assert not (cli.folder / "ran").exists()
    assert results["llama/step"]["dimensions"] == {"batch_size": 2, "sequence_length": 16}
    assert (results["head/model"]["revision"], results["head/model"]["reference"]) == (
        "c0" * 20,
        "pytorch",
    )

    # Without weights, only an export that was kept can pass.
    (weights,) = cache.glob("hub/models--tiny--llama/snapshots/*/model.safetensors")
    sound_weights = weights.read_bytes()
    weights.write_bytes(b"damaged")
    step = [*sources("llama"), "-m", "step"]
    assert cli(*step, "--keep-artifacts", env=env).status == 0
    weights.write_bytes(sound_weights)
    (model,) = cli.workdir.glob("artifacts/*/built/model.onnx")
    inputs = onnx.load(model, load_external_data=False).graph.input
    dynamic = [[bool(d.dim_param) for d in one.type.tensor_type.shape.dim] for one in inputs]
    assert (dynamic[1], dynamic[-1]) == ([True, True], [True, False, True, False])
    mlir = model.parents[1] / "model.mlir"
    mlir.write_text(mlir.read_text().replace("onnx.Sin", "onnx.Cos"))
    assert "step: wrong answer" in cli(*step, "--from", "compile", env=env).out
