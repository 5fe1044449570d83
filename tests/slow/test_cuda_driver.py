"""IREE's real runtime on a stand-in libcuda.so: cards that are too new, lost, or not there."""

import shutil
import subprocess

import pytest

from tests.support.cli import ROOT, needs, verdict
from tests.support.models import write_passing_case
from tests.support.stand_ins import REAL, RUN, stand_in_toolchain
from zoo_checker.config.settings import Settings
from zoo_checker.toolchain.target import resolve_target


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    needs(shutil.which("cc"), "A C compiler")
    folder = tmp_path_factory.mktemp("cuda")
    source = ROOT / "tests" / "support" / "libcuda.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", folder / "libcuda.so", source], check=True)
    return folder


@pytest.fixture(autouse=True)
def _driver(library, cli, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(library))
    write_passing_case(cli.folder / "m")


@pytest.mark.parametrize(
    ("card", "chips"),
    [("90", ("sm_89", "sm_90")), ("100", ("sm_89", "sm_100")), ("120", ("sm_120", None))],
)
def test_the_newest_chip_that_compiler_and_card_share_is_chosen(monkeypatch, card, chips):
    monkeypatch.setenv("CARD", card)
    target = resolve_target(REAL, Settings(compile_args=("--iree-hal-target-device=cuda",)))
    assert (target.chip, target.device_chip, target.device) == (*chips, "cuda")


def test_a_substitute_chip_is_recorded_and_shown(cli, monkeypatch):
    monkeypatch.setenv("CARD", "90")
    finished = cli("--config", "cuda", "-s", "m", "-C")
    assert (finished.status, verdict(finished.results["m"])) == (0, "passed:compile")
    assert finished.run["target"]["device_chip"] == "sm_90"
    assert "cuda (sm_89 in place of sm_90)" in finished.out


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["-c", "--iree-hal-target-backends=rocm"], "passed:compile"),
        (["--config", "vulkan", "-C"], "passed:compile"),
        (["--device", "local-task"], "passed:verify"),
        (["--config", "cuda"], "passed:compile"),
    ],
)
def test_a_broken_driver_only_lacks_devices(cli, arguments, expected):
    finished = cli("-s", "m", *arguments)
    assert (finished.status, verdict(finished.results["m"])) == (0, expected), finished.err
    assert ("CUDA_ERROR_NO_DEVICE" in finished.err) == ("cuda" in arguments)


def test_a_device_of_a_broken_driver_is_refused_with_the_drivers_words(cli):
    finished = cli("-s", "m", "--device", "cuda")
    assert finished.status == 2
    assert "there is no device cuda" in finished.err
    assert "CUDA_ERROR_NO_DEVICE" in finished.err


def test_a_card_that_stops_opening_during_a_run_fails_no_case(cli, monkeypatch):
    monkeypatch.setenv("CARD", "80")
    changes = {"taken": ":", "lost": "unset CARD", "uninstalled": "LD_LIBRARY_PATH="}
    faults = {name: f"{change}; {RUN}" for name, change in changes.items()}
    # The card still works when the flags are tried.
    faults["probe"] = r"printf '\223NUMPY' >output.npy"
    for name in changes:
        write_passing_case(cli.folder / "n" / name, name)
    tools = stand_in_toolchain(cli.folder / "iree", run_faults=faults)
    results = cli("--config", "cuda", "-s", "n", "--iree", tools).results
    assert list(map(verdict, results.values())) == 3 * ["error:run:toolchain"]
    assert "cannot open the device" in results["lost"]["message"]
    assert "CUDA_ERROR_NO_DEVICE" in results["lost"]["message"]
