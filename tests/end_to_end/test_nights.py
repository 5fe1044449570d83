"""Several runs into one history."""

import json
import shlex
import subprocess
import sys

import pytest

from tests.support.cli import ROOT
from tests.support.histories import PASS, history_of, night
from tests.support.models import X, unary, write_case, write_passing_case
from tests.support.stand_ins import stand_in_toolchain


def test_a_regression_fires_until_the_next_build_and_stays_open_until_fixed(cli):
    write_passing_case(cli.folder / "m", "fragile")

    def check(day, *arguments, broken=False):
        version = f"3.15.0rc2027010{day} @ {str(day) * 40}"
        faults = {"fragile": "kill -SEGV $$"} if broken else {}
        tools = stand_in_toolchain(cli.folder / "iree", version=version, compile_faults=faults)
        return cli("-s", "m", "--iree", tools, *arguments)

    assert check(1).status == 0
    regressed = check(2, broken=True)
    assert regressed.status == 1
    assert "regressed: 1\n  m/m: passed -> compile crash (SIGSEGV)" in regressed.out
    repeat = regressed.out.split("repeat: zoo-runner ")[1].splitlines()[0]
    again = cli(*shlex.split(repeat), "--fail-on", "regression")
    assert (again.status, again.run) == (1, None)

    later = check(3, broken=True)
    assert later.status == 0
    assert "still open: 1" in later.out
    assert "fixed: 1" in check(4).out

    assert cli("diff", "3.15.0rc20270101", "3333333", "--json", "d.json").status == 0
    changes = json.loads((cli.folder / "d.json").read_text())
    assert changes["regressed"] == changes["open"] == changes["dropped"]["passed"] == ["m/m"]


def test_a_changed_case_is_not_blamed_on_iree(cli):
    write_passing_case(cli.folder / "m")
    cli("-s", "m", "-H", "--log-to-file")
    assert (cli.site / "modelzoo.html").read_bytes() == (cli.site / "index.html").read_bytes()
    assert "m/m: passed" in (cli.folder / "zoo_runner.log").read_text()

    write_case(cli.folder / "m", unary(), ([X], [X]))
    changed = cli("-s", "m", "--json", "out/run.json", "-l", "error")
    assert (changed.status, changed.err) == (0, "")
    assert "suite-changed: 1" in changed.out
    written = json.loads((cli.folder / "out" / "run.json").read_text())
    assert written["results"] == changed.run["results"]
    assert "6 of 6 elements differ" in written["texts"][written["results"][0]["log"]]
    assert not list(cli.workdir.glob("runs/*"))


def test_damaged_history_is_named_and_left_alone_and_the_run_is_recorded(cli):
    write_passing_case(cli.folder / "m")
    history_of(cli.history, night(0, {"a": PASS}))
    damaged = cli.history / "cpu" / "damaged.json"
    damaged.write_text('{"format": 1, "id": "cut sho')
    finished = cli("-s", "m")
    assert (finished.status, finished.summary) == (2, "Total:1 Skipped:0 Passed:1 Failed:0")
    assert finished.run["complete"]
    for ended in (finished, cli("report"), cli("diff")):
        assert (ended.status, ended.err.count("history/cpu/damaged.json is damaged")) == (2, 1)
    assert damaged.read_text() == '{"format": 1, "id": "cut sho'
    assert "cpu/damaged.json" in (cli.site / "index.html").read_text()


def test_a_run_that_history_cannot_take_is_kept_elsewhere(cli):
    write_passing_case(cli.folder / "m")
    cli.history.mkdir()
    (cli.history / "cpu").touch()
    finished = cli("-s", "m")
    (rescued,) = cli.workdir.glob("runs/*/history/cpu/*.json")
    assert finished.status == 2
    assert f"The run is kept in {rescued.parents[1]}" in finished.err
    assert json.loads(rescued.read_text())["results"][0]["status"] == "passed"


def test_diff_and_report_need_neither_onnx_nor_iree(cli):
    history_of(cli.history, night(0, {"a": PASS}), night(1, {"a": PASS}))
    block = (
        "import sys; sys.modules.update(onnx=None, iree=None); import zoo_cli.main as m; m.main()"
    )
    for command in ("report", "diff"):
        argv = [sys.executable, "-c", block, command]
        ended = subprocess.run(argv, cwd=cli.folder, env={"PYTHONPATH": ROOT}, capture_output=True)
        assert (ended.returncode, ended.stderr) == (0, b"")


def test_a_log_file_on_a_full_disk_costs_one_warning(cli):
    history_of(cli.history, night(0, {"a": PASS}))
    (cli.history / "cpu" / "x.json").touch()
    (cli.history / "cpu" / "y.json").touch()
    finished = cli("diff", "--log-to-file", "/dev/full")
    assert finished.err.count("Cannot write /dev/full") == 1
    assert "y.json is damaged" in finished.err


def test_print_paths_lists_and_stops(cli):
    write_passing_case(cli.folder / "m" / "a")
    finished = cli("-s", "m", "-p")
    assert (finished.out, finished.run) == (f"m/a  {cli.folder}/m/a/model.onnx\n", None)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--rtol", "nan"], "not a finite number"),
        (["--timeout", "0"], "not a time"),
        (["--memory-limit", "512"], "give a unit"),
        (["--dim", "batch"], "NAME=SIZE"),
        (["-c", "'open"], "No closing quotation"),
        (["-H", "../up.html"], "not a plain file name"),
        (["-H", "runs.html"], "uses that name itself"),
        (["-q", "m/model.onnx/history"], "not a writable folder"),
        (["--iree", "gone"], "no such folder"),
    ],
)
def test_bad_usage_is_exit_2(cli, arguments, complaint):
    write_passing_case(cli.folder / "m")
    finished = cli("-s", "m", *arguments)
    assert (finished.status, finished.run) == (2, None)
    assert complaint in finished.err
