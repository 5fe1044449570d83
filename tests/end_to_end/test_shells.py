"""A developer's shell is set up for one build, and must not change the verdicts on another."""

import os
import resource
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from iree.compiler.tools import import_onnx

from tests.support.cli import verdict
from tests.support.models import X, unary, write_case, write_passing_case
from tests.support.stand_ins import REAL, stand_in_toolchain, write_script
from zoo_checker.frontends.onnx import importing


@pytest.fixture(autouse=True)
def _case(cli):
    write_passing_case(cli.folder / "m")


@pytest.mark.parametrize("iree", ["mine", "other", version("iree-base-compiler"), sys.prefix])
def test_bindings_on_the_path_import_only_for_their_own_build(cli, iree):
    """They have renamed what the wheel's script calls."""
    for name in ("mine", "other"):
        stand_in_toolchain(cli.folder / name)
    installed, bindings = Path(import_onnx.__path__[0]), cli.folder / "mine" / "python"
    package = bindings / "iree" / "compiler"
    shutil.copytree(installed.parents[1], package, copy_function=os.symlink)
    main, used = package / "tools" / "import_onnx" / "__main__.py", cli.folder / "used"
    source = main.read_text().replace("_cli_main", "start")
    main.unlink()
    main.write_text(f"open({str(used)!r}, 'w').close()\n{source}")
    finished = cli.finish(cli.start("-s", "m", "--iree", iree, env={"PYTHONPATH": str(bindings)}))
    assert verdict(finished.results["m"]) == "passed:verify"
    assert used.exists() == (iree == "mine")


def test_another_builds_library_is_refused_and_the_compilers_own_is_not(cli, monkeypatch):
    (cli.folder / "libIREECompiler.so").touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{REAL.compiler.parent}:{cli.folder}")
    assert cli("-s", "m").status == 0
    monkeypatch.setenv("LD_LIBRARY_PATH", f"/nowhere:{cli.folder}")
    finished = cli("-s", "m")
    assert finished.status == 2
    assert f"LD_LIBRARY_PATH would make the compiler load {cli.folder}/" in finished.err


def test_a_linker_that_does_not_work_is_refused(cli):
    linker = {"IREE_LLVM_EMBEDDED_LINKER_PATH": shutil.which("false")}
    finished = cli.finish(cli.start("-s", "m", env=linker))
    assert (finished.status, finished.run) == (2, None)
    assert "which IREE_LLVM_EMBEDDED_LINKER_PATH names" in finished.err


def test_warnings_as_errors_and_no_temporary_folder_fail_no_case_and_no_script(cli, shared_workdir):
    """The importer warns about this case."""
    shell = {"PYTHONWARNINGS": "error", "TMPDIR": "/nowhere"}
    asked = ("test_simple_rnn_defaults", "-s", "ops", "-w", shared_workdir, "-o", "out")
    assert "passes too" in cli.finish(cli.start("reproduce", *asked, env=shell)).out
    (cli.folder / "out" / "model.mlir").unlink()
    subprocess.run([cli.folder / "out" / "run.sh"], env={**shell, "PATH": os.defpath}, check=True)


@pytest.mark.parametrize(
    ("limit", "expected"),
    [(resource.RLIM_INFINITY, "failed:compile:memory"), (2**40, "error:compile:toolchain")],
)
def test_the_memory_that_a_ulimit_denies_is_not_irees_fault(cli, monkeypatch, limit, expected):
    tools = stand_in_toolchain(
        cli.folder / "iree", compile_faults={"main": "echo std::bad_alloc; false"}
    )
    monkeypatch.setattr(resource, "getrlimit", lambda _: (limit, limit))
    assert verdict(cli("-s", "m", "--iree", tools).results["m"]) == expected


def test_an_upgrade_that_lacks_memory_is_not_done_without(cli, monkeypatch):
    write_case(cli.folder / "old", unary(opsets=(("", 9),)), ([X], [-X]))
    tools = stand_in_toolchain(cli.folder / "iree")
    lacking = 'case "$*" in *opset*) echo MemoryError; exit 1;; esac'
    write_script(tools / "iree-import-onnx", f'{lacking}; exec {REAL.importer[0]} "$@"')
    (cli.folder / "check.py").write_text("if __name__ == '__main__': raise MemoryError")
    monkeypatch.setattr(importing, "_LOADING_CHECK", cli.folder / "check.py")
    assert verdict(cli("-s", "old", "--iree", tools).results["old"]) == "error:import:toolchain"
