"""Runs a command line in the test's own process, which spares it two seconds of loading."""

import io
import logging
import signal
from contextlib import chdir, redirect_stderr, redirect_stdout

import pytest

import zoo_app.backfill
import zoo_app.interface  # noqa: F401 - before WarmPool is patched, or they would keep the patch
from tests.support.compile_once import is_repeatable, once
from tests.support.stand_ins import REAL
from zoo_app import LOGGERS
from zoo_checker.processes import child
from zoo_checker.processes.warm import WarmPool
from zoo_cli.main import run

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
POOL_MAKERS = ("zoo_checker.processes.warm", "zoo_checker.triage.lab", "zoo_app.check")
COMPILING = ("zoo_checker.toolchain.workbench", "zoo_checker.toolchain.probe")


class LastingPool(WarmPool):
    """Keeps the importer and onnxruntime loaded from one test to the next."""

    def start_early(self, program):
        pass

    def close(self):
        pass


POOL = LastingPool()


def run_compiling_once(argv, limits, *, cwd, **more):
    """In place of `child.run`. A test that sets a tight limit wants the compiler to meet it."""
    words = list(map(str, argv))

    def compile_it():
        ended = child.run(argv, limits, cwd=cwd, **more)
        return ended.ok, ended

    is_tight = limits.memory or limits.seconds < 30
    if words[0] != str(REAL.compiler) or not is_repeatable(words) or is_tight:
        return child.run(argv, limits, cwd=cwd, **more)
    return once("in process", words, (cwd / words[1]).read_bytes(), cwd, compile_it)


def run_here(arguments, folder, cache, *, compiles_afresh=False):
    """Returns the exit status, stdout and stderr, and leaves this process as it was."""
    out, err = io.StringIO(), io.StringIO()
    handlers = {number: signal.getsignal(number) for number in SIGNALS}
    levels = {logger: logger.level for logger in map(logging.getLogger, ("zoo_cli", *LOGGERS))}
    with pytest.MonkeyPatch.context() as patch, chdir(folder):
        patch.setenv("XDG_CACHE_HOME", str(cache))
        patch.setattr("sys.argv", ["zoo_runner.py", *arguments])
        for module in POOL_MAKERS:
            patch.setattr(f"{module}.WarmPool", lambda: POOL)
        for module in () if compiles_afresh else COMPILING:
            patch.setattr(f"{module}.run", run_compiling_once)
        for logger in levels:
            patch.setattr(logger, "handlers", [])
        try:
            with redirect_stdout(out), redirect_stderr(err):
                return run(arguments), out.getvalue(), err.getvalue()
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
            for logger, level in levels.items():
                logger.setLevel(level)
