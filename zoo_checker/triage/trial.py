"""Runs a reproducer once, in a copy, to see that it ends as its case did."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from zoo_checker.processes.child import Exit, Limits, run
from zoo_checker.results import Cause, Stage, Status
from zoo_checker.toolchain.failures import signal_name
from zoo_checker.toolchain.locate import COMPILE, IMPORT, RUN
from zoo_checker.triage.lab import Examined, Lab
from zoo_checker.triage.script import FAILED_AT, SCRIPT, write_executable

RUNNING = (Stage.RUN, Stage.VERIFY)
_SIGNS: dict[Cause | None, str] = {
    Cause.MISMATCH: "elements differ|IREE gave",
    Cause.TIMEOUT: "was stopped after",
    Cause.MEMORY: "was stopped above|alloc|[Mm]emory",
}


def discrepancy(lab: Lab, examined: Examined, folder: Path, limits: Limits) -> str | None:
    """What the script did instead, if anything."""
    tools, trial = lab.new_folder(), lab.new_folder() / "moved"
    shutil.copytree(folder, trial, copy_function=os.link)
    names = (IMPORT, COMPILE, RUN) if examined.tools.runtime else (IMPORT, COMPILE)
    executables = {name: examined.tools.executable(name) for name in names}
    for name, argv in {
        **executables,
        # Without its packages, unless the case has post-processing, to show that none is needed.
        "python3": (sys.executable, *(() if examined.prepared.model.postprocess else ("-S",))),
        **examined.bench.programs,
    }.items():
        write_executable(tools / name, f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n')
    path = f"PATH={tools}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    ended = run(["env", path, trial / SCRIPT], limits, cwd=tools, stop=lab.stop)
    shutil.rmtree(trial)

    is_alike = (
        ended.ok if examined.result.status is Status.PASSED else _fails_alike(examined, ended)
    )
    return None if is_alike else ended.summary


def _fails_alike(examined: Examined, ended: Exit) -> bool:
    result, message = examined.result, (examined.result.message or "")[:80]
    stages = RUNNING if result.stage in RUNNING else (result.stage,)
    if ended.code != 1 or not ended.summary.startswith(tuple(f"{FAILED_AT}{s}" for s in stages)):
        return False
    if result.signal:
        status = re.search(r"status (\d+)$", ended.summary)
        return bool(status and signal_name(int(status[1])) == result.signal)
    if result.cause is Cause.DIAGNOSTIC:
        # Else it is our own word for a tool that said nothing.
        is_the_tools = any(message in line for line in examined.bench.log)
        return message in ended.output or not is_the_tools
    return bool(re.search(_SIGNS[result.cause], ended.output))
