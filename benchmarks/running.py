"""Starts Zoo Runner as a user would, and measures the whole process."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import click

from report.history.comparison import find_run
from report.history.store import History
from zoo_checker.execution.host import this_host
from zoo_checker.results import Run

_CHECKOUT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Runner:
    """History, site and work folder are all in `folder`."""

    folder: Path
    checkout: Path = _CHECKOUT

    def start(self, arguments: Sequence[object]) -> subprocess.Popen[bytes]:
        self.folder.mkdir(parents=True, exist_ok=True)
        env = {**os.environ, "XDG_CACHE_HOME": str(self.workdir.parent)}
        env["PYTHONPATH"] = str(self.checkout)
        # As after `pip install`, which compiles the bytecode.
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        with self._log.open("wb") as log:
            return subprocess.Popen(
                [sys.executable, self.checkout / "zoo_runner.py", *map(str, arguments)],
                cwd=self.folder,
                env=env,
                stdout=log,
                stderr=log,
            )

    def finish(self, process: subprocess.Popen[bytes]) -> None:
        if process.wait() not in (0, 1):
            raise click.ClickException(self._log.read_text(encoding="utf-8")[-2000:])

    def seconds(self, *arguments: object) -> float:
        started = time.monotonic()
        self.finish(self.start(arguments))
        return time.monotonic() - started

    @property
    def workdir(self) -> Path:
        return self.folder / "cache" / "zoo-runner"

    @property
    def history(self) -> History:
        return History(self.folder / "history")

    def last_run(self) -> Run:
        return find_run(self.history, None, None)

    @property
    def _log(self) -> Path:
        return self.folder / "output.txt"


def conditions() -> str:
    """To be quoted with the figures."""
    host, packages = this_host(jobs=1), ("iree-base-compiler", "onnx", "ml_dtypes")
    return f"{host.cores} × {host.cpu}; " + ", ".join(f"{p} {version(p)}" for p in packages)


def absolute(context: click.Context, option: click.Parameter, given: Sequence[str]) -> list[str]:
    """For sources, since the runner starts in a folder of its own."""
    return [str(Path(text).absolute()) if Path(text).exists() else text for text in given]
