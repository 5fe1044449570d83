"""Flags as onnx-mlir's script documents them."""

import click
import pytest

from tests.support.cli import verdict
from tests.support.models import write_passing_case
from zoo_cli.main import COMMANDS
from zoo_cli.options import without_short_equals

SHORT = [
    (command, name)
    for command in COMMANDS.values()
    for option in command.params
    if isinstance(option, click.Option) and not option.is_flag
    for name in option.opts
    if len(name) == 2
]


def parsed(command, words):
    words = without_short_equals(command, words)
    return command.make_context("zoo-runner", words, resilient_parsing=True).params


def test_every_short_option_takes_an_equals_sign():
    assert len(SHORT) > 40
    for command, name in SHORT:
        value = "debug" if name == "-l" else "7"
        assert parsed(command, [f"{name}={value}"]) == parsed(command, [name, value])
        assert parsed(command, [f"{name}={value}"]) != parsed(command, [])


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["-kj=2"], {"keep_models": True, "jobs": 2}),
        (["-c", "-m=3"], {"compile_args": (["-m=3"],), "model": ()}),
        (["--run-args", "-j=3"], {"run_args": (["-j=3"],), "jobs": None}),
        (["-sa=b"], {"source": ("a=b",)}),
        (["-s=a=b"], {"source": ("a=b",)}),
        (["-H", "-m=x"], {"alias": "modelzoo.html", "model": ("x",)}),
    ],
)
def test_values_are_left_as_they_are(words, expected):
    given = parsed(COMMANDS["check"], words)
    assert {key: given[key] for key in expected} == expected


def test_a_check_in_that_spelling(cli):
    write_passing_case(cli.folder / "m" / "one")
    finished = cli("-s=m", "-m=one", "-c=--iree-opt-level=O3 --iree-llvmcpu-target-cpu=generic")
    assert verdict(finished.results["one"]) == "passed:verify"
    assert finished.run["config"]["compile_args"][0] == "--iree-opt-level=O3"


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--rerun failed --shard 1/2", "--rerun cannot choose"),
        ("--update-expectations", "needs a --config"),
        ("--from run -C", "leaves nothing to do"),
        ("--from run --until import", "comes before"),
        ("--config cpu --config cpu", "both be called cpu"),
        ("bisect a --iree . --good 3.13.0", "either --iree"),
        ("reproduce a --config cpu --config rocm", "takes one --config"),
    ],
)
def test_flags_that_contradict_each_other(cli, words, complaint):
    refused = cli(*words.split(), "-s", "m")
    assert refused.status == (255 if "bisect" in words else 2)
    assert "Usage: " in refused.err
    assert complaint in refused.err
