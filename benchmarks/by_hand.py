"""Checks cases with IREE's tools alone, from a shell script for each."""

import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from zoo_checker.results import Cause, Stage, Status
from zoo_checker.toolchain.commands import MODULE_FILE, NO_THREADS
from zoo_checker.toolchain.locate import COMPILE, IMPORT, RUN
from zoo_checker.triage.lab import Examined

_STAGES = {IMPORT: Stage.IMPORT, COMPILE: Stage.COMPILE, RUN: Stage.RUN}
_OUTPUTS = "set*_output_*"
_SCRIPT, _FAILED_AT = "check.sh", "failed_at"

Commands = list[tuple[Stage, list[str]]]


def stock(case: Examined) -> Commands:
    scripts = Path(sys.executable).parent
    return [
        (_STAGES[tool], [str(scripts / tool), *(w for w in words if NO_THREADS not in w)])
        for tool, *words in case.bench.commands
    ]


def floor(case: Examined) -> Commands:
    if _ending_of(case).failed_at == Stage.IMPORT:
        return [(Stage.IMPORT, ["false"])]
    return [
        (_STAGES[tool], [*case.tools.executable(tool), *words])
        for tool, *words in case.bench.commands
        if tool != IMPORT
    ]


@dataclass(frozen=True)
class Ending:
    """With the same outputs, the comparison has the same verdict."""

    failed_at: str | None
    outputs: dict[str, bytes]


class ByHand:
    """Works in copies of the cases' folders, and starts them in the order given."""

    def __init__(
        self,
        cases: Sequence[Examined],
        commands_of: Callable[[Examined], Commands],
        folder: Path,
        jobs: int,
    ) -> None:
        self.differing: set[str] = set()
        self._folder, self._jobs = folder, jobs
        self._cases = {folder / str(number): case for number, case in enumerate(cases)}
        for copy, case in self._cases.items():
            shutil.copytree(case.bench.folder, copy, symlinks=True)
            lines = (
                f"{shlex.join(argv)} || {{ printf {stage} > {_FAILED_AT}; exit; }}\n"
                for stage, argv in commands_of(case)
            )
            (copy / _SCRIPT).write_text("".join(lines), encoding="utf-8")
        (folder / "order").write_text("\n".join(c.name for c in self._cases), encoding="utf-8")

    def start(self) -> subprocess.Popen[bytes]:
        for copy in self._cases:
            for product in (copy / MODULE_FILE, copy / _FAILED_AT, *copy.glob(_OUTPUTS)):
                product.unlink(missing_ok=True)
        each = ["sh", "-c", f"cd $0 && . ./{_SCRIPT} >/dev/null 2>&1"]
        with (self._folder / "order").open("rb") as order:
            argv = ["xargs", "-n1", f"-P{self._jobs}", *each]
            return subprocess.Popen(argv, cwd=self._folder, stdin=order)

    def finish(self, process: subprocess.Popen[bytes]) -> None:
        if process.returncode:
            raise click.ClickException(f"the scripts in {self._folder.name} could not be run")
        for copy, case in self._cases.items():
            mark = copy / _FAILED_AT
            failed_at = mark.read_text(encoding="utf-8") if mark.exists() else None
            if Ending(failed_at, _outputs_in(copy)) != _ending_of(case):
                self.differing.add(case.result.case)


def _outputs_in(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.glob(_OUTPUTS)}


def _ending_of(case: Examined) -> Ending:
    result = case.result
    is_refusal = result.status is Status.FAILED and result.cause is not Cause.MISMATCH
    return Ending(result.stage if is_refusal else None, _outputs_in(case.bench.folder))
