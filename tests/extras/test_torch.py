import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support.cli import ROOT, verdict
from tests.support.manual import examples
from tests.support.models import X, unary, write_case, write_passing_case

WRONG = """
@case
def wrong():
    return torch.nn.ReLU(), [torch.ones(3)], [torch.zeros(3)]
"""
PASSED, MISMATCH = "passed:verify", "failed:verify:mismatch"


@pytest.mark.parametrize(("mode", "dtype"), [("onnx", "bf16"), ("turbine", "fp16"), ("fx", "fp32")])
def test_each_route_passes_the_manuals_example_and_fails_a_wrong_reference(cli, mode, dtype):
    (cli.folder / "cases.py").write_text(examples("frontends", "python")[0] + WRONG)
    flags = ["-s", "cases.py", "--mode", mode, "--dtype", dtype]
    finished = cli(*flags)
    assert [verdict(result) for result in finished.run["results"]] == [PASSED, MISMATCH]
    assert finished.results["cases/linear"]["reference"] == "pytorch"
    assert finished.run["config"]["name"] == f"cpu-{mode}-{dtype}".replace("-onnx", "")
    commands = cli.text(finished.results["cases/wrong"]["commands"])
    assert f"--input=3x{dtype.replace('p', '')}=" in commands

    assert "fails in the same way" in cli("reproduce", "wrong", *flags, "-o", "out").out
    (cli.folder / "out" / "model.mlir").unlink()
    env = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath])}
    again = subprocess.run([cli.folder / "out" / "run.sh"], env=env, capture_output=True, text=True)
    assert "3 of 3 elements differ" in again.stdout


UNFAIR = """
import numpy as np, torch
from zoo_runner import case

class Of(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)

for name, function, expected in (
    ("changes", lambda x: x.add_(1) * 2, None),
    ("float64", torch.relu, [np.ones(2)]),
    ("random", torch.rand_like, None),
    ("random_coin", lambda x: x + (torch.rand(1) < 0.8), None),
    ("too_few", lambda x: (x + 1, x + 2), [np.ones(2)]),
):
    case(lambda f=function, e=expected: (Of(f), [torch.ones(2)], e), name=name)
"""


def test_what_is_unfair_to_iree_is_not_held_against_it(cli):
    (cli.folder / "cases.py").write_text(UNFAIR)
    verdicts = [verdict(result) for result in cli("-s", "cases.py", "--mode", "fx").run["results"]]
    assert verdicts == ["error:import:unsupported", PASSED, *["error:fetch:model"] * 3]


def test_the_example_suite(cli):
    finished = cli("-s", ROOT / "examples" / "torch_cases.py", "--no-record")
    assert finished.summary == "Total:9 Skipped:0 Passed:9 Failed:0"


@pytest.mark.parametrize("lowering", [[], ["--torch-to-linalg"]])
def test_torch_mlir(cli, lowering):
    write_passing_case(cli.folder / "m" / "right")
    write_case(cli.folder / "m" / "wrong", unary(), ([X], [X]))
    write_case(cli.folder / "m" / "rejected", unary("Log1p", opsets=(("", 29),)), ([X], [X]))
    flags = ["-s", "m", "--torch-mlir", Path(sys.prefix, "torch-mlir"), *lowering]
    finished = cli(*flags)
    rejected = f"failed:{'import' if lowering else 'compile'}:diagnostic"
    assert [verdict(result) for result in finished.run["results"]] == [rejected, PASSED, MISMATCH]
    assert finished.results["rejected"]["signature"] == "cannot lower onnx.Log1p"
    assert finished.run["config"]["name"] == f"cpu-torch-{'to-linalg' if lowering else 'mlir'}"
    assert "fails in the same way" in cli("reproduce", "rejected", *flags).out


def test_the_manuals_jax_example(cli):
    subprocess.run(
        [sys.executable, "-c", examples("frontends", "python")[1]], cwd=cli.folder, check=True
    )
    assert verdict(cli("-s", "softmax").results["softmax"]) == PASSED
    np.save(cli.folder / "softmax" / "output_0.npy", np.zeros((2, 4), np.float32))
    assert verdict(cli("-s", "softmax").results["softmax"]) == MISMATCH


SENSITIVE = """
import torch
from zoo_runner import case

class Halves(torch.nn.Module):
    def forward(self, x):
        a, b = torch.split(torch.nn.functional.relu(x + 1, inplace=True), 2, dim=1)
        return a * b

@case
def halves():
    return torch.nn.Sequential(torch.nn.BatchNorm1d(4), Halves()), [torch.randn(3, 4)]

@case
def deep():
    layers = [m for _ in range(3) for m in (torch.nn.Linear(64, 64), torch.nn.Tanh())]
    last = torch.nn.Linear(64, 64)
    last.weight.data *= 3000
    return torch.nn.Sequential(*layers, last), [torch.randn(32, 64)]
"""


def test_turbine_takes_what_its_stock_export_takes(cli):
    (cli.folder / "cases.py").write_text(SENSITIVE)
    finished = cli("-s", "cases.py", "-m", "halves", "--mode", "turbine")
    assert verdict(finished.results["cases/halves"]) == PASSED


# Not turbine in bf16, whose stock export rejects such weights.
@pytest.mark.parametrize(("mode", "dtype"), [("onnx", "bf16"), ("turbine", "fp16")])
def test_narrow_modules_are_forgiven_their_rounding_and_no_fault(cli, mode, dtype):
    (cli.folder / "cases.py").write_text(SENSITIVE)
    flags = ["-s", "cases.py", "-m", "deep", "--mode", mode, "--dtype", dtype]
    sound = cli(*flags, "--keep-artifacts")
    assert "passed against PyTorch, within rounding" in sound.out
    (mlir,) = cli.workdir.glob("artifacts/*/model.mlir")
    mlir.write_text(mlir.read_text().replace("Tanh", "Erf").replace("aten.tanh", "aten.erf"))
    assert "cases/deep: wrong answer" in cli(*flags, "--from", "compile").out


EDITED = """
import torch
from zoo_runner import case

class Frozen(torch.nn.Module):
    def forward(self, x):
        with torch.no_grad():
            y = x.{function}()
        return y + 1

case(lambda: (Frozen(), [torch.ones(4)]), name="body")
case(lambda: (torch.nn.ReLU(), [torch.ones({shape})]), name="shape")
"""


def test_an_edit_of_a_subgraph_or_a_shape_changes_the_digest(cli):
    digests = set()
    for function, shape in (("sin", "1, 4"), ("cos", "2, 2")):
        (cli.folder / "cases.py").write_text(EDITED.format(function=function, shape=shape))
        results = cli("-s", "cases.py", "--mode", "fx", "-C").run["results"]
        digests |= {result["digest"] for result in results}
    assert len(digests) == 4


GIVEN = """
import torch
from zoo_runner import case

@case
def given():
    module, x = torch.nn.Linear(64, 8), 300 * torch.randn(4, 64)
    return module, [x], [module(x).detach()]

@case
def given_as_numpy():
    module, [x], expected = given()
    return module, [x.double().numpy()], expected

@case
def small():
    return torch.nn.ReLU(), [-torch.ones(3)], [torch.full([3], 0.005)]
"""


def test_a_cast_to_16_bits_excuses_its_own_error_and_no_zeros(cli):
    (cli.folder / "cases.py").write_text(GIVEN)
    results = cli("-s", "cases.py", "--mode", "fx", "--dtype", "fp16").results
    assert results["cases/given"]["within_rounding"]
    assert results["cases/given_as_numpy"]["within_rounding"]
    assert verdict(results["cases/small"]) == MISMATCH
