"""Builds of IREE that are not quite like the installed one."""

import sys
from pathlib import Path

import onnx
import pytest
from iree.compiler import ir
from iree.compiler.tools import import_onnx

from tests.support.cli import verdict
from tests.support.models import X, model_of, unary, value, write_case, write_passing_case
from tests.support.servers import commit
from tests.support.stand_ins import stand_in_toolchain, write_script
from zoo_checker.processes.warm_server import exit_status, loaded
from zoo_checker.toolchain.locate import INSTALLED_IMPORTER


def test_the_checkout_gives_the_author_and_message_of_the_commit_that_was_built(cli):
    built = commit(cli.folder / "src", {"a": b"1"}, "Fold more constants\n\nAnd say why.")
    commit(cli.folder / "src", {"a": b"2"}, "A later change")
    write_passing_case(cli.folder / "m" / "one")

    def check(revision, source="src"):
        tools = stand_in_toolchain(cli.folder / "iree", version=f"3.15.0.dev @ {revision}")
        return cli("-s", "m", "-C", "--iree", tools, "--iree-source", source)

    toolchain = check(built).run["toolchain"]
    assert (toolchain["commit"], toolchain["message"]) == (built, "Fold more constants")
    assert toolchain["author"] and toolchain["date"]
    other = check("0" * 40)
    assert other.run["toolchain"]["message"] is None
    assert "leaving out that commit's author and message" in other.err
    wrong = check(built, source="m")
    assert (wrong.status, wrong.run) == (2, None)
    assert "not a git checkout" in wrong.err


def test_a_command_that_needs_git_says_so(cli, monkeypatch):
    write_passing_case(cli.folder / "m")
    monkeypatch.setenv("GIT_PYTHON_GIT_EXECUTABLE", "missing")
    for command in (["pull"], ["push"], ["-s", "m", "--iree-source", "m"]):
        assert "needs git, which is not on the PATH" in cli(*command).err


def test_an_importer_whose_private_names_have_changed_gives_the_same_verdicts(cli):
    tools = stand_in_toolchain(cli.folder / "iree")
    source = Path(import_onnx.__path__[0], "__main__.py").read_text()
    source = source.replace("_cli_main", "start").replace("load_onnx_model", "read")
    source = source.replace("from .", f"from {import_onnx.__name__}.")
    assert "def start(" in source and "def read(" in source
    (tools / "iree-import-onnx").write_text(
        f"#!{sys.executable}\nfrom iree.compiler import ir\n{source}"
    )
    (tools / "iree-import-onnx").chmod(0o755)
    write_script(tools / "python", f'exec {sys.executable} "$@"')

    write_passing_case(cli.folder / "m" / "sound")
    write_case(cli.folder / "m" / "unknown", unary("NoSuchOperator"), ([X], [X]))
    # onnx cannot upgrade an operator that it has dropped.
    nodes = [onnx.helper.make_node("ImageScaler", ["x"], ["y"])]
    old = model_of(nodes, [value("x")], [value("y")], opsets=(("", 7),))
    write_case(cli.folder / "m" / "old", old, ([X], [X]))
    stock, renamed = (cli("-s", "m", *flags).results for flags in ((), ("--iree", tools)))
    assert (verdict(stock["sound"]), verdict(stock["unknown"])) == (
        "passed:verify",
        "error:import:model",
    )
    assert "cannot upgrade" in stock["old"]["notes"][0]
    for case, result in stock.items():
        assert (verdict(renamed[case]), renamed[case].get("notes")) == (
            verdict(result),
            result.get("notes"),
        )


def test_an_importer_without_a_script_is_run_as_a_module(tmp_path, monkeypatch):
    model = write_passing_case(tmp_path) / "model.onnx"
    monkeypatch.setattr(sys, "argv", ["", str(model), "-o", str(tmp_path / "model.mlir")])
    with pytest.raises(SystemExit) as ended:
        loaded(import_onnx.__name__)()
    assert not ended.value.code
    assert "onnx.Neg" in (tmp_path / "model.mlir").read_text()


def test_the_quick_import_gives_the_stock_importers_mlir_and_leaves_failures_to_it(
    tmp_path, monkeypatch
):
    model, loads = write_passing_case(tmp_path) / "model.onnx", []
    quick, load_all = loaded(INSTALLED_IMPORTER.entry_point), ir.Context.load_all_available_dialects
    monkeypatch.setattr(
        ir.Context, "load_all_available_dialects", lambda own: loads.append(load_all(own))
    )

    def imported(importer):
        monkeypatch.setattr(sys, "argv", ["", str(model), "-o", str(tmp_path / "model.mlir")])
        assert exit_status(importer) == 0
        return (tmp_path / "model.mlir").replace(tmp_path / "taken").read_text()

    quickly = imported(quick)
    assert not loads
    assert quickly == imported(loaded(import_onnx.__name__))
    # As if a later IREE had renamed what we rely on.
    monkeypatch.delattr(ir.Context.__base__, "dialects")
    assert (imported(quick), len(loads)) == (quickly, 2)
