"""From a recorded failure to its repetition, and what is said on the way."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.models import X, unary, write_case, write_passing_case
from tests.support.stand_ins import stand_in_toolchain
from zoo_checker.processes import deadline
from zoo_cli import progress

pytestmark = pytest.mark.pinned


def test_a_recorded_failure_is_repeated_by_its_commands_and_by_name(cli):
    write_case(cli.folder / "m" / "wrong", unary(), ([X], [X]))
    # It passes in the default series, and fails in the other.
    cli("-s", "m", "--atol", 1000)
    strict = cli("-s", "m", "--name", "strict", "--atol", 0.5, "--static")
    assert "IREE's own commands compare nothing" in strict.out

    cli("show", "wrong", "--name", "strict", "--json", "shown.json")
    (shown,) = json.loads((cli.folder / "shown.json").read_text())["configurations"]
    assert "--iree 3.14.0 " in shown["repeat"]
    again = cli(*shlex.split(shown["repeat"])[1:])
    assert again.summary == "Total:1 Skipped:0 Passed:0 Failed:1"
    assert "Installing" not in again.err

    folder = shlex.split(re.search(r"^ +cd (.*)", again.out, re.M)[1])[0]
    env = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
    script = ["sh", "-c", shown["commands"]]
    ended = subprocess.run(script, cwd=folder, env=env, capture_output=True, text=True)
    assert ended.returncode == 2, ended.stderr
    assert "compare nothing" in ended.stdout

    written = cli("reproduce", "wrong", "-o", "out", "-j", 2)
    assert "fails in the same way" in written.out
    assert "of strict: -s m=" in written.err
    assert "It is also in cpu" in written.err
    assert "atol = 0.5" in (cli.folder / "out" / "case.toml").read_text()
    assert "no failure to reduce" in cli("reduce", "wrong", "--name", "cpu").err
    assert "It fails in the oldest release too" in cli("bisect", "wrong").err

    other = stand_in_toolchain(cli.folder / "iree", version="3.15.0rc20270101")
    assert cli("bisect", "wrong", "--iree", other).status == 1


def test_triage_warns_when_its_iree_is_not_the_recorded_one(cli):
    write_passing_case(cli.folder / "m")
    cli("-s", "m")
    (run,) = cli.run_files()
    run.write_text(run.read_text().replace('"3.14.0', '"3.12.0'))
    assert "For that one, add --iree 3.12.0" in cli("reproduce", "m").err


def test_a_long_stage_and_the_second_compilation_are_told_and_timed(cli, monkeypatch):
    write_passing_case(cli.folder / "m")
    monkeypatch.setattr(deadline, "FIRST_REMINDER_SECONDS", 0.05)
    monkeypatch.setattr(deadline, "_LONGEST_PAUSE_SECONDS", 0.2)
    crash = {"main": "sleep 1; kill -SEGV $$"}
    tools = stand_in_toolchain(cli.folder / "iree", compile_faults=crash)
    finished = cli("-s", "m", "--iree", tools, "-c", "--mlir-disable-threading")
    assert re.search(r"m/m: compiling \(\d+ s so far\)", finished.err)
    assert "m/m: compiling a second time, to name the cause" in finished.err
    assert finished.results["m"]["seconds"]["compile"] >= 2


def test_a_long_run_logs_its_progress_in_steps(cli, monkeypatch):
    for number in range(4):
        write_passing_case(cli.folder / "m" / f"c{number}")
    monkeypatch.setattr(progress, "_MOST_CASES_TO_NAME", 3)
    monkeypatch.setattr(progress, "_STEPS", 2)
    logged = cli("-s", "m", "--no-record", "--iree", stand_in_toolchain(cli.folder / "iree")).err
    assert re.findall(r"^\[.*", logged, re.M) == [
        "[2/4] so far: 2 passed",
        "[4/4] so far: 4 passed",
    ]
