import pytest

from tests.support.cli import needs, verdict
from tests.support.models import X, unary, write_case, write_passing_case
from tests.support.stand_ins import REAL
from zoo_checker.toolchain.devices import driver_of, list_devices

DRIVERS = set(map(driver_of, list_devices(REAL)))


@pytest.fixture(autouse=True)
def _model(cli):
    write_passing_case(cli.folder / "m" / "right")


@pytest.mark.skipif("hip" in DRIVERS, reason="this machine has a HIP device")
def test_rocm_without_a_device_is_compiled_not_run(cli):
    finished = cli("-s", "m", "-m", "right", "-c", "--iree-hal-target-backends=rocm")
    result = finished.results["right"]
    assert (finished.status, verdict(result), result["verified"]) == (0, "passed:compile", None)
    assert finished.run["config"]["name"].endswith(".compile-only")
    assert "rocm (gfx942)" in finished.out
    assert "m/right: compiled, not run" in finished.out
    assert "compiled, not run" in (cli.site / "cases" / "m~right.html").read_text()


@pytest.mark.parametrize(
    ("backend", "device"), [("vulkan-spirv", "vulkan"), ("vmvx", "local-sync")]
)
def test_other_backends_really_run(cli, backend, device):
    needs(device in DRIVERS, "a Vulkan driver, such as mesa-vulkan-drivers,")
    write_case(cli.folder / "m" / "wrong", unary(), ([X], [X]))
    finished = cli("-s", "m", "-c", f"--iree-hal-target-backends={backend}")
    assert finished.run["target"]["device"] == device
    assert list(map(verdict, finished.run["results"])) == [
        "passed:verify",
        "failed:verify:mismatch",
    ]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--device", "abacus"], "there is no device abacus; this machine has"),
        (["-c", "--iree-no-such-flag"], "Unknown command line argument '--iree-no-such-flag'"),
        (["-c", "--iree-hal-target-backends=abacus"], "target backend 'abacus' not registered"),
        (["-c", "--iree-hal-target-device=hip --iree-rocm-target=gfx0"], "iree-compile rejects"),
        (["-C", "-c", "--compile-to=input"], "does not write a module"),
        (["--run-args", "--output=-"], "iree-run-module rejects"),
        (["--run-args", "--no_such_flag"], "flag 'no_such_flag' not recognized"),
        (["-c", "--iree-input-demote-f32-to-f16"], "compiled with --iree-input-demote-f32-to-f16"),
        (["-c", "--iree-hal-target-device=cuda", "--device", "local-task"], "compiled for cuda"),
    ],
)
def test_what_would_fail_every_case_stops_before_any(cli, arguments, complaint):
    finished = cli("-s", "m", *arguments)
    assert (finished.status, finished.run, finished.out) == (2, None, "")
    assert complaint in finished.err


def test_static_fixes_dimensions_before_import_in_a_series_of_its_own(cli):
    write_case(cli.folder / "d" / "generated", unary("Swish", ("n", 3), opsets=[("", 24)]))
    write_case(cli.folder / "d" / "stored", unary(shape=("n", 3)), ([X], [-X]), ([X[:1]], [-X[:1]]))
    finished = cli("-s", "d", "--static", "--dim", "n=7", "--dim", "typo=2")
    assert finished.run["config"]["name"].startswith("cpu-static-")
    assert "(!torch.vtensor<[7,3],f32>)" in cli.text(finished.results["generated"]["log"])
    assert verdict(finished.results["stored"]) == "passed:verify"
    assert "other shapes than --static fixed" in finished.results["stored"]["notes"][0]
    assert "--dim typo changed nothing" in finished.err
