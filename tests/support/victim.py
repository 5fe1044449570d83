"""Runs a command that kills itself at a chosen moment, in a fork of a Python that has it loaded.

A moment is the start or the end of a call that changes files or deals with a process. By the clock,
nearly every kill would land in Python's start-up or in the compiler.
"""

import itertools
import os
import signal
import sys
import threading

import zoo_cli.checking  # noqa: F401 - loaded once, for all forks
from report.site.render import warm_up
from zoo_cli.main import main

CALLS = {"write", "fsync", "replace", "rename", "mkdir", "unlink", "flock", "fork_exec", "killpg"}

warm_up()


def run_until(moment, arguments, folder, mark):
    """With no moment it runs to the end, and writes how many there were."""
    os.chdir(folder)
    os.environ["ZOO_RUNNER_TEST_MARK"] = mark
    log = os.open("output.txt", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    for stream in (1, 2):
        os.dup2(log, stream)
    moments = itertools.count()

    def count(frame, event, called):
        is_a_moment = event in ("c_call", "c_return") and called.__name__ in CALLS
        if is_a_moment and next(moments) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.argv = ["zoo-runner", *map(str, arguments)]
    threading.setprofile(count)
    sys.setprofile(count)
    try:
        main()
    finally:
        sys.setprofile(None)
        (folder / "moments.txt").write_text(str(next(moments)))
