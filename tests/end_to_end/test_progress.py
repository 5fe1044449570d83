"""What a run shows while it goes, in a terminal and in a log."""

import io
import logging
import sys

import pytest

from zoo_checker.results import Result, Status
from zoo_cli.progress import RunProgress


class Screen(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def _as_the_command_logs(caplog, monkeypatch):
    caplog.set_level(logging.INFO, "zoo_cli")
    monkeypatch.setenv("TERM", "xterm")


def test_a_terminal_has_a_bar_for_the_run_and_for_each_download_under_way(monkeypatch, caplog):
    monkeypatch.setattr(sys, "stderr", screen := Screen())
    with RunProgress(4) as progress:
        progress.downloading("zoo/[b]slow.onnx", 60, 100)
        progress.downloading("zoo/done.onnx", 10, 100)
        progress.downloading("zoo/done.onnx", 100, 100)
        progress.finished(Result(case="m/a", status=Status.SKIPPED))
    run, download = screen.getvalue().rpartition("Checking")[2].splitlines()[:2]
    assert "25%" in run
    assert download.startswith("[b]slow.onnx")
    assert "60%" in download
    assert "done.onnx" not in screen.getvalue().rpartition("Checking")[2]
    assert "% of" not in caplog.text


def test_a_log_names_each_quarter_of_a_download_once_and_again_if_it_starts_over(caplog):
    with RunProgress(1) as progress:
        for done in (10, 30, 40, 80, 0, 30, 100):
            progress.downloading("zoo/a.onnx", done * 10**5, 10**7)
    assert caplog.messages == [f"a.onnx: {share}% of 10.0 MB" for share in (25, 75, 25)]
