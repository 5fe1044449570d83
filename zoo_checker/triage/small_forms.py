"""Single files that fail as a whole model does: one dispatch, or the IR before one pass."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from zoo_checker.errors import IreeFailure, NotChecked
from zoo_checker.results import Cause, Result, Stage, are_one_cause
from zoo_checker.toolchain.commands import DISPATCH_FOLDER, compile_command
from zoo_checker.toolchain.compiling import compile_module
from zoo_checker.toolchain.crashes import CRASH_FILE
from zoo_checker.toolchain.failures import signal_name
from zoo_checker.toolchain.locate import OPT
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.triage.lab import Examined, Lab
from zoo_checker.triage.origins import Origin, lines_in, origins_of

DISPATCH_FILE = "dispatch.mlir"
_EXECUTABLE = re.compile(r'hal\.executable (?:\w+ )?@"?([^" ]+)')
_PIPELINE = re.compile(r'^\s*pipeline: "(.*)",?$', re.MULTILINE)
_IN_A_LOCATION = re.compile(r'"(?:[^"\\]|\\.)*"|[()]')


@dataclass(frozen=True)
class SmallForm:
    """A file that was seen to fail alike, by a command in its own folder."""

    file: Path
    command: Sequence[str]
    what: str
    log: str


@dataclass(frozen=True)
class Dispatch:
    name: str
    origins: Sequence[Origin]
    # The dispatch, and after a crash the IR before the pass too.
    forms: Sequence[SmallForm]


def dumped_dispatches(examined: Examined) -> list[Path]:
    """There are none unless the task asked for them, and the compiler got to code generation."""
    return sorted((examined.bench.folder / DISPATCH_FOLDER).glob("*.mlir"))


def failing_dispatch(lab: Lab, whole: Examined) -> Dispatch | None:
    """Compiles the dispatches that the log names, or else all, until one fails alike."""
    result, log = whole.result, "\n".join(whole.bench.log)
    if result.stage is not Stage.COMPILE or result.cause not in (Cause.DIAGNOSTIC, Cause.CRASH):
        return None
    files = dumped_dispatches(whole)
    sources = (file.read_text(encoding="utf-8", errors="replace") for file in files)
    by_name = {found[1]: text for text in sources if (found := _EXECUTABLE.search(text))}
    named = [name for name in by_name if re.search(rf"{re.escape(name)}(?!\d)", log)]
    for name in named or by_name:
        bench = replace(whole.bench.off_the_record(), folder=lab.new_folder(), stop=lab.stop)
        file = bench.folder / DISPATCH_FILE
        file.write_text(without_locations(by_name[name]) + "\n", encoding="utf-8")
        if _fails_alike(bench, whole):
            command = compile_command(whole.stages.target, DISPATCH_FILE)
            what = f"the dispatch {name}"
            own = SmallForm(file, command, what, "\n".join(bench.log))
            forms = [own, *filter(None, [before_the_pass(bench, result)])]
            return Dispatch(name, origins_of(whole, lines_in(by_name[name], whole)), forms)
    return None


def _fails_alike(bench: Workbench, whole: Examined) -> bool:
    try:
        compile_module(bench, whole.stages.target, DISPATCH_FILE, may_use_threads=False)
    except IreeFailure as failure:
        result = whole.result
        return failure.cause is result.cause and are_one_cause(failure.signature, result.signature)
    except NotChecked:
        pass
    return False


def before_the_pass(own_bench: Workbench, result: Result) -> SmallForm | None:
    """Returns what a crash on this bench has left, if iree-opt crashes on that in the same way."""
    bench, file = own_bench.off_the_record(), own_bench.folder / CRASH_FILE
    if not (result.signal and bench.tools.has_opt and file.exists()):
        return None
    if not (pipeline := _PIPELINE.search(file.read_text(encoding="utf-8", errors="replace"))):
        return None
    command = [OPT, CRASH_FILE, f"--pass-pipeline={pipeline[1]}", "-o", os.devnull]
    if signal_name(bench.attempt(command).code) != result.signal:
        return None
    return SmallForm(file, command, "the IR before the pass that crashes", "\n".join(bench.log))


def without_locations(mlir: str) -> str:
    kept, position = [], 0
    while (start := mlir.find(" loc(", position)) >= 0:
        kept.append(mlir[position:start])
        depth, position = 0, len(mlir)
        for token in _IN_A_LOCATION.finditer(mlir, start):
            depth += {"(": 1, ")": -1}.get(token[0], 0)
            if not depth:
                position = token.end()
                break
    return "".join([*kept, mlir[position:]])
