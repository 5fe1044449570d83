"""The text of a reproducer's run.sh."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from zoo_checker.processes.child import Limits
from zoo_checker.toolchain.commands import MODULE_FILE
from zoo_checker.toolchain.failures import DEVICE_NOT_OPENED
from zoo_checker.toolchain.tensor_files import PRINT_LAYOUTS

SCRIPT = "run.sh"
FAILED_AT = "FAILED at "

_OPENING = """#!/bin/sh
# Checks {case} with IREE's own tools.
# Exit status 0: it passes. 1: it fails. 2: a tool or the device is missing, or it cannot tell.
# You may edit {mlir}. Delete it to import the model again.

# The tools on your PATH come first; then those that this folder was made with.
found=
IFS=:
for folder in $PATH; do
  case $folder in /*) found=$found:$folder ;; *) found=$found:$PWD/$folder ;; esac
done
unset IFS
PATH=${{found#:}}{fallback}
cd "$(dirname "$0")" || exit 2
# So that neither of these can fail a tool.
export TMPDIR=. PYTHONWARNINGS=

need() {{
  command -v "$1" >/dev/null || {{ echo "$1 is not on the PATH; see versions.txt" >&2; exit 2; }}
}}
fail() {{
  echo "{failed_at}$stage: $1" >&2
  exit 1
}}
step() {{
  need "$1"
  echo "+ $*" >&2
  $limits "$@"
  status=$?
  [ $status = 124 ] && fail "$1 was stopped after {seconds:g} s"
  [ $status = 0 ] || fail "$1 ended with status $status"
}}
limits=
command -v timeout >/dev/null && limits="timeout --foreground -k 5 {seconds:g}"

need iree-compile
echo "Made with: $(head -n 1 versions.txt)" >&2
version=$(cd / && iree-compile --version | grep -o 'IREE compiler.*')
echo "Using: $(command -v iree-compile), $version" >&2
"""


@dataclass(frozen=True)
class Call:
    """iree-run-module on one data set."""

    command: Sequence[str]
    outputs: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Script:
    case: str
    tool_folders: Sequence[Path]
    limits: Limits
    mlir_file: str
    importing: Sequence[Sequence[str]]
    compiling: Sequence[str]
    calls: Sequence[Call]
    # Of the device, unless it is the CPU.
    driver: str | None = None
    postprocesses: bool = False

    def text(self) -> str:
        opening = _OPENING.format(
            case=self.case,
            mlir=self.mlir_file,
            fallback="".join(f":{shlex.quote(str(folder))}" for folder in self.tool_folders),
            failed_at=FAILED_AT,
            seconds=self.limits.seconds,
        )
        lines = []
        if self.limits.memory:
            lines += [
                "need python3",
                f'limits="python3 within_memory.py {self.limits.memory} $limits"',
            ]
        lines += [
            "",
            "stage=import",
            *(f"[ -s {self.mlir_file} ] || step {shlex.join(step)}" for step in self.importing),
            f'[ -s {self.mlir_file} ] || fail "there is no {self.mlir_file}"',
            "",
            "stage=compile",
            f"rm -f {MODULE_FILE}",
            f"step {shlex.join(self.compiling)}",
            f'[ -s {MODULE_FILE} ] || fail "there is no {MODULE_FILE}"',
        ]
        if self.calls and self.driver:
            opening_only = shlex.join([*self.calls[0].command, "--function=no.such.function"])
            lines += [
                "",
                "# The device may be missing, or taken by another program. This only opens it.",
                "need iree-run-module",
                f'$limits {opening_only} 2>&1 | grep -E "{DEVICE_NOT_OPENED}" >&2 &&',
                "  { echo 'no device' >&2; exit 2; }",
            ]
        for number, call in enumerate(self.calls):
            writing = [f"--output=@{name}" for name in call.outputs]
            judge = "postprocess.py" if self.postprocesses else "compare.py"
            doubt = "see above" if self.postprocesses else "zoo-runner can judge it piece by piece"
            lines += [
                "",
                "stage=run",
                f"rm -f {shlex.join(call.outputs)}",
                f"step {shlex.join([*call.command, *writing])}",
                "# Raw outputs have no shape or type, so a second run prints those.",
                f"step {shlex.join([*call.command, PRINT_LAYOUTS])} >set{number}_layouts.txt",
                "stage=verify",
                "need python3",
                f"python3 {judge} {number}",
                "case $? in",
                "  0) ;;",
                f"  3) echo 'CANNOT TELL: {doubt}' >&2; exit 2 ;;",
                f'  *) fail "data set {number} is not as expected" ;;',
                "esac",
            ]
        lines += ["", f"echo {'PASSED' if self.calls else shlex.quote('Compiled, not run')}"]
        return opening + "\n".join(lines) + "\n"


def write_executable(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8")
    path.chmod(0o755)
