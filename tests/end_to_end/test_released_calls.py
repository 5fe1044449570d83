"""A program that was written against the last release's command line modules."""

import time

import pytest

from report.history.store import History
from tests.support.models import X, unary, write_case
from tests.support.stand_ins import stand_in_toolchain
from zoo_checker.errors import SetupError
from zoo_checker.triage.lab import Lab
from zoo_cli import (
    bisecting,
    checking,
    interrupts,
    output_options,
    reducing,
    reporter,
    requesting,
    triage,
)
from zoo_cli.main import COMMANDS


@pytest.fixture
def given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(interrupts, "_handle", lambda handler: None)
    monkeypatch.setattr(triage, "start_logging", lambda level, file: None)
    write_case(tmp_path / "m" / "wrong", unary(), ([X], [X]))
    return lambda name, *words: (
        COMMANDS[name].make_context(name, [*words, "-s", "m", "-w", "w"]).params
    )


def test_check(given, capsys):
    flags = given("check", "--fail-on", "failure")
    requests, outputs = requesting.requests_from(flags), output_options.outputs_from(flags)
    assert checking.print_paths(requests, checking.Course(), outputs) == 0
    assert checking.check_and_report(requests, checking.Course(), reporter.Reporter(outputs)) == 1
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("m/wrong ")
    assert lines[-1] == "Total:1 Skipped:0 Passed:0 Failed:1"
    assert len(History(outputs.history).files()) == 1


def test_triage(given, tmp_path, capsys):
    subject, destination = triage.subject_and_destination(given("reduce", "wrong", "-o", "out"))
    history = History(tmp_path / "history")
    with Lab(subject.request) as lab:
        assert triage.conclude(subject, lab, subject.examine(lab), destination, history) == 0
        judge = bisecting.Judge(lab, subject.request, subject.task.case, None)
        assert judge.passes(str(stand_in_toolchain(tmp_path / "iree"))) is False
    assert "Wrote out." in capsys.readouterr().out
    with pytest.raises(SetupError, match="onnxruntime agrees with IREE"):
        reducing.reduce_and_report(subject, destination, history, time.monotonic() + 60, past=False)
