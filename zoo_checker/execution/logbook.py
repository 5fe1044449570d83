"""Completes a result with what its workbench saw: stage, times, notes, log and commands."""

import shlex
from pathlib import Path

from msgspec.structs import replace

from zoo_checker.execution.task import Outcome, Task
from zoo_checker.results import Result, Status, ZooFile, text_id
from zoo_checker.toolchain.workbench import Workbench

# The folder on the workbench into which an archive is unpacked.
UNPACKED = "archive"


def outcome_of(result: Result, task: Task, bench: Workbench) -> Outcome:
    is_bare = result.zoo_file is ZooFile.MODEL or task.case.hub is not None

    def worded(text: str) -> str:
        return _as_the_user_knows_it(text, task, bench.folder, is_bare)

    message = result.message
    result = replace(
        result,
        stage=bench.stage,
        message=message and worded(message),
        notes=tuple(map(worded, bench.notes)),
        peak_memory=bench.peak_memory or None,
        seconds={stage: round(seconds, 3) for stage, seconds in bench.seconds.items()},
    )
    if result.status is Status.PASSED:
        return Outcome(result)
    is_quoted = any(str(message) in line for line in bench.log)
    ending = "" if is_quoted else f"[{result.status} at {bench.stage}] {message}\n"
    log = worded("\n".join([*bench.log, ending]))
    if result.status is Status.ERROR:
        return Outcome(replace(result, log=text_id(log)), (log,))
    commands = "".join(f"{shlex.join(command)}\n" for command in bench.commands)
    return Outcome(replace(result, log=text_id(log), commands=text_id(commands)), (log, commands))


def _as_the_user_knows_it(text: str, task: Task, folder: Path, is_bare: bool) -> str:
    """Names an unpacked file by its archive, since the scratch folder will be gone."""
    case = task.case
    archive = Path(case.remote.path) if case.remote else case.path
    origin = f"{archive.parent}/" if is_bare else f"{archive}: "
    named = text.replace(f"{folder / UNPACKED}/", origin)
    if task.sent_from:
        named = named.replace(str(case.path.parent), str(task.sent_from.parent))
    return named.encode(errors="backslashreplace").decode()
