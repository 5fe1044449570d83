import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.servers import commit
from tests.support.stand_ins import REAL, stand_in_toolchain, write_script
from zoo_checker.config.series import check_name, series_config
from zoo_checker.config.settings import Settings
from zoo_checker.errors import SetupError
from zoo_checker.results import Target
from zoo_checker.toolchain.flags import with_absolute_paths
from zoo_checker.toolchain.identify import identify
from zoo_checker.toolchain.locate import locate_tools
from zoo_checker.toolchain.probe import probe
from zoo_checker.toolchain.target import resolve_target

ROCM = "--iree-hal-target-backends=rocm"
CPU_ONLY = {"--list_devices": "echo local-sync://"}


def test_a_virtual_environment_gives_native_tools_and_its_own_python():
    tools = locate_tools(Path(sys.prefix))
    assert (tools.compiler, tools.runtime) == (REAL.compiler, REAL.runtime)
    assert tools.warm_importer.python == Path(sys.prefix).resolve() / "bin" / "python"


@pytest.mark.parametrize("place", ["", "tools", "bin"])
def test_a_build_without_an_importer_uses_the_installed_one(tmp_path, place):
    stand_in_toolchain(tmp_path / place)
    tools = locate_tools(tmp_path)
    assert (tools.compiler, tools.importer) == (tmp_path / place / "iree-compile", REAL.importer)


def test_a_folder_without_a_compiler_is_refused(tmp_path):
    with pytest.raises(SetupError, match="no executable iree-compile"):
        locate_tools(tmp_path)


@pytest.mark.pinned
def test_a_release_names_its_version_date_and_commit():
    toolchain = identify(REAL, None)
    assert (toolchain.version, toolchain.commit[:8]) == ("3.14.0", "5332c682")
    assert toolchain.date == datetime(2026, 11, 15, tzinfo=UTC)


def test_author_and_message_are_those_of_the_commit_that_was_built(tmp_path, caplog):
    source = tmp_path / "iree"
    built = commit(source, {}, "Fuse more\n\nDetails.")
    head = commit(source, {}, "Later work")

    def identified(version):
        return identify(
            locate_tools(stand_in_toolchain(tmp_path / "build", version=version)), source
        )

    exact = identified(f"3.15.0rc20270102 @ {built}")
    assert (exact.author, exact.message, exact.date.year) == ("Test Suite", "Fuse more", 2027)
    local = identified("(unknown)")
    assert (local.version, local.commit, local.message) == ("unknown", head, "Later work")
    assert local.date is not None
    assert identified(f"3.15.0 @ {'a' * 40}").author is None
    assert "leaving out that commit's author" in caplog.text


@pytest.mark.parametrize("prefix", ["IREE", "ONNX_MLIR"])
@pytest.mark.pinned
def test_commit_details_from_the_environment(monkeypatch, prefix):
    monkeypatch.setenv(f"{prefix}_HEAD_COMMIT_HASH", "5332c68")
    monkeypatch.setenv(f"{prefix}_HEAD_COMMIT_MESSAGE", "Bump LLVM")
    assert identify(REAL, None).message == "Bump LLVM"
    monkeypatch.setenv(f"{prefix}_HEAD_COMMIT_DATE", "yesterday")
    with pytest.raises(SetupError, match="ISO 8601"):
        identify(REAL, None)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", ("llvm-cpu", "generic", "local-sync")),
        ("--iree-llvmcpu-target-cpu host", ("llvm-cpu", "host", "local-sync")),
        ("--iree-hal-target-device=local", ("llvm-cpu", "generic", "local-sync")),
        ("--iree-hal-local-target-device-backends=vmvx", ("vmvx", None, "local-sync")),
        (ROCM, ("rocm", "gfx942", None)),
        ("-iree-hal-target-device=hip[0] --iree-rocm-target=gfx1100", ("rocm", "gfx1100", None)),
        ("--iree-hal-target-backends cuda", ("cuda", "sm_80", None)),
        ("--iree-hal-target-device=vulkan", ("vulkan-spirv", None, None)),
        ("--iree-hal-target-backends=metal-spirv", ("metal-spirv", None, None)),
    ],
)
@pytest.mark.pinned
def test_flags_are_completed_into_ones_that_compile(tmp_path, flags, expected):
    tools = locate_tools(stand_in_toolchain(tmp_path, queries=CPU_ONLY))
    settings = Settings(compile_args=tuple(flags.split()))
    target = resolve_target(tools, settings)
    assert (target.backend, target.chip, target.device) == expected
    assert "--iree-input-demote-f64-to-f32=false" in target.compile_flags
    probe(tools, settings, target, tmp_path)


@pytest.mark.parametrize(
    ("backend", "device", "chip"),
    [("rocm", None, "gfx90a"), ("rocm", "hip://1", "gfx1100"), ("cuda", None, "sm_86")],
)
@pytest.mark.pinned
def test_the_chip_that_is_present_is_compiled_for(tmp_path, backend, device, chip):
    hip = r"# --device=hip://A\n- gpu-arch-name: gfx90a:xnack-\n# --device=hip://B\n"
    queries = {
        "--list_devices": r"printf 'hip://A\nhip://B\ncuda://C\n'",
        "--dump_devices=hip": f"printf '{hip}- gpu-arch-name: gfx1100'",
        "--dump_devices=cuda": "echo '- gpu-compute-capability: 8.6'",
    }
    tools = locate_tools(stand_in_toolchain(tmp_path, queries=queries))
    flags = (f"--iree-hal-target-backends={backend}",)
    target = resolve_target(tools, Settings(compile_args=flags, device=device))
    assert f"--iree-{backend}-target={chip}" in target.compile_flags
    assert target.device == (device or {"rocm": "hip"}.get(backend, backend))


def test_an_amd_chip_that_the_compiler_lacks_is_named_with_a_way_on(tmp_path):
    queries = {
        "--list_devices": "echo hip://A",
        "--dump_devices=hip": "echo gpu-arch-name: gfx9999",
    }
    tools = locate_tools(stand_in_toolchain(tmp_path, queries=queries))
    with pytest.raises(SetupError, match=r"cannot compile for gfx9999.*--iree VERSION.*add -C"):
        resolve_target(tools, Settings(compile_args=(ROCM,)))
    target = resolve_target(tools, Settings(compile_args=(ROCM,), compile_only=True))
    assert (target.chip, target.device_chip, target.device) == ("gfx942", "gfx9999", None)

    write_script(tmp_path / "iree-compile", "false")
    assert resolve_target(tools, Settings(compile_args=(ROCM,))).chip == "gfx9999"


def test_an_older_release_gets_its_own_spelling_of_the_chip_flag(tmp_path):
    stand_in_toolchain(tmp_path, queries=CPU_ONLY)
    write_script(tmp_path / "iree-compile", "echo '  --iree-hip-target=<string>'")
    target = resolve_target(locate_tools(tmp_path), Settings(compile_args=(ROCM,)))
    assert "--iree-hip-target=gfx942" in target.compile_flags


def test_a_build_that_compiles_nothing_is_not_mistaken_for_a_bad_flag(tmp_path):
    tools = locate_tools(stand_in_toolchain(tmp_path, compile_faults={"probe": "false"}))
    settings = Settings(compile_args=("--iree-opt-level=O3",))
    assert probe(tools, settings, resolve_target(tools, settings), tmp_path) is None


def test_paths_in_flags_survive_the_change_of_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("spec.mlir", "local"):
        (tmp_path / name).touch()
    flags = ["--spec=spec.mlir", "@spec.mlir", "--device=local", "--ratio=0.5"]
    absolute = [f"--spec={tmp_path}/spec.mlir", f"@{tmp_path}/spec.mlir"]
    assert with_absolute_paths(flags) == [*absolute, *flags[2:]]


@pytest.mark.parametrize(
    ("settings", "backend", "device", "expected"),
    [
        (Settings(), "llvm-cpu", "local-sync", "cpu"),
        (Settings(timeout=5, dimensions={"n": 2}), "llvm-cpu", "local-sync", "cpu"),
        (Settings(compile_only=True), "llvm-cpu", None, "cpu.compile-only"),
        (Settings(static=True), "llvm-cpu", "local-sync", "cpu-static-8aec1f54"),
        (Settings(device="local-task"), "llvm-cpu", "local-task", "cpu-767413a6"),
        (Settings(compile_args=(ROCM,)), "rocm", "hip", "rocm-df67d8a2"),
        (Settings(compile_args=(ROCM,)), "rocm", None, "rocm-df67d8a2.compile-only"),
        (Settings(name="mi300", compile_args=(ROCM,)), "rocm", None, "mi300.compile-only"),
    ],
)
def test_series_names_never_change(settings, backend, device, expected):
    assert series_config(settings, Target(backend=backend, device=device)).name == expected


@pytest.mark.parametrize("name", ["", "../up", "_logs", ".hidden", "a b", "cpu.compile-only"])
def test_a_name_must_be_a_plain_folder_name(name):
    with pytest.raises(SetupError):
        check_name(name)
