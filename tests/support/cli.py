"""Runs the command in a scratch folder: in this process, or in one of its own."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from tests.support.in_process import run_here

ROOT = Path(__file__).parents[2]
DATA = ROOT.parent / "shared" / "data"
needs_real_models = pytest.mark.skipif(
    not DATA.is_dir(), reason="no real models beside the checkout"
)


def needs(available, what):
    """CI installs everything, so there a missing tool is a failure and not a skip."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def alive(processes):
    running = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            running += [process] if process.status() != psutil.STATUS_ZOMBIE else []
    return running


def marked(mark):
    """The living processes that have `mark` among the values of their environment."""
    everyone = psutil.process_iter(["environ"])
    return alive(one for one in everyone if mark in (one.info["environ"] or {}).values())


@dataclass
class Finished:
    status: int
    out: str
    err: str
    # The run that this command added to history, if any.
    run: dict | None

    @property
    def results(self):
        return {result["case"].partition("/")[2]: result for result in self.run["results"]}

    @property
    def summary(self):
        return self.out.splitlines()[-1]


class Cli:
    def __init__(self, folder):
        self.folder = folder
        self.history = folder / "history"
        self.site = folder / "public"
        self.workdir = folder / "cache" / "zoo-runner"
        # For a test that is about whether the compiler does the same twice.
        self.compiles_afresh = False

    def __call__(self, *arguments, env=None):
        """In this process, unless it needs an environment of its own."""
        if env is not None:
            return self.finish(self.start(*arguments, env=env))
        self._runs_before = self.run_files()
        words, cache = list(map(str, arguments)), self.workdir.parent
        ended = run_here(words, self.folder, cache, compiles_afresh=self.compiles_afresh)
        return self._finished(*ended)

    def start(self, *arguments, env=None, under=()):
        self._runs_before = self.run_files()
        return subprocess.Popen(
            [*under, sys.executable, ROOT / "zoo_runner.py", *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, "XDG_CACHE_HOME": str(self.workdir.parent), **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def finish(self, process):
        out, err = process.communicate(timeout=600)
        return self._finished(process.returncode, out, err)

    def _finished(self, status, out, err):
        # pytest shows this if the test fails.
        print(f"{err}{out}[exit status {status}]")
        assert "Traceback" not in out + err
        added = self.run_files() - self._runs_before
        run = json.loads(added.pop().read_text()) if added else None
        return Finished(status, out, err, run)

    def run_files(self):
        return set(self.history.glob("*/*.json"))

    def text(self, name):
        return (self.history / "_logs" / name[:2] / f"{name}.txt").read_text()


def verdict(result):
    parts = [
        result["status"],
        result["stage"],
        result["cause"] or result["reason"],
        result["signal"],
    ]
    return ":".join(filter(None, parts))
