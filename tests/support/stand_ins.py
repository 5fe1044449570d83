"""A toolchain folder whose tools misbehave on cue, and otherwise hand over to the real IREE."""

import shlex
import sys

from tests.support import compile_once
from zoo_checker.toolchain.locate import locate_tools

REAL = locate_tools(None)
BENCHMARK = REAL.runtime.with_name("iree-benchmark-module")
COMPILER = shlex.join([sys.executable, "-IS", compile_once.__file__, str(REAL.compiler)])
COMPILE = f'exec {COMPILER} "$@"'
RUN = f'exec {shlex.quote(str(REAL.runtime))} "$@"'
EAT = f"{sys.executable} -c 'import time; x = b\"x\" * 2**30; time.sleep(600)'"


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def stand_in_toolchain(folder, *, compile_faults=None, run_faults=None, version=None, queries=None):
    """A fault is a shell command, run in place of the tool for the model whose graph has that name.

    `queries` does the like for the runtime's first argument, such as --list_devices.
    """

    def script(name, real, faults, answers):
        lines = [f'[ "$1" = {flag} ] && {{ {answer}; exit; }}' for flag, answer in answers.items()]
        lines += [
            f'grep -qs "func @{graph}(" model.mlir && {{ {fault}\nexit; }}'
            for graph, fault in (faults or {}).items()
        ]
        write_script(folder / name, "\n".join([*lines, f'exec {real} "$@"']))

    stamp = {"--version": f"echo 'IREE compiler version {version}'"} if version else {}
    script("iree-compile", COMPILER, compile_faults, stamp)
    script("iree-run-module", shlex.quote(str(REAL.runtime)), run_faults, queries or {})
    write_script(folder / "iree-benchmark-module", f'exec {shlex.quote(str(BENCHMARK))} "$@"')
    return folder


def miscompiling_toolchain(folder, version=None, early=False):
    """Takes a sine for a cosine, in a model, a cut of one, or a dispatch. It logs each call.

    With `early`, the fault shows in the source of the dispatches.
    """
    stand_in_toolchain(folder, version=version)
    stamp = (
        f"[ \"$1\" = --version ] && exec echo 'IREE compiler version {version}'" if version else ""
    )
    write_script(
        folder / "iree-compile",
        f"""{stamp}
case "$*" in *--compile-to=flow*) {":" if early else COMPILE};; esac
case "$1" in *.mlir) file=$1; shift
  grep -o 'onnx\\.[A-Z][A-Za-z0-9]*' "$file" | xargs >>{shlex.quote(str(folder / "compiled.txt"))}
  sed -e s/onnx.Sin/onnx.Cos/ -e s/math.sin/math.cos/ "$file" | {COMPILER} - "$@"; exit
esac
{COMPILE}""",
    )
    return folder
