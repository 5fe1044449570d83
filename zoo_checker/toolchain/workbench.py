"""Runs IREE's tools for one case, in its folder, and keeps the record of what ran."""

import logging
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event

from zoo_checker.errors import IreeFailure, NotChecked
from zoo_checker.processes.child import Exit, Limits, run
from zoo_checker.processes.warm import Program, WarmPool
from zoo_checker.results import Cause, Reason, Stage
from zoo_checker.toolchain.failures import found_the_disk_full, read_failure
from zoo_checker.toolchain.locate import IMPORT, INSTALLED_IMPORTER, Tools
from zoo_checker.toolchain.signatures import ModelContents

logger = logging.getLogger(__name__)

# Diagnostics quote whole operations, weights and all.
_MAX_LOG_LINE = 2000
_NEARLY_FULL_BYTES = 1 << 20
_ACTIVITIES = {
    Stage.FETCH: "fetching and opening the model",
    Stage.IMPORT: "importing",
    Stage.COMPILE: "compiling",
    Stage.RUN: "running the module and its reference",
    Stage.VERIFY: "judging the outputs",
}
_LOOKING_CLOSER = "compiling a second time, to name the cause of the failure"


@dataclass
class Workbench:
    tools: Tools
    pool: WarmPool
    folder: Path
    limits: Limits
    stop: Event
    workdir: Path
    # Returns once no other case is running; none starts until this one ends.
    await_quiet: Callable[[], None]
    # Held while a module runs, where the device cannot be shared.
    device_lock: Path | None = None

    stage: Stage = Stage.FETCH
    # How to start the tools of a frontend, by their names in the commands.
    programs: dict[str, tuple[str, ...]] = field(default_factory=dict)
    ingredients: ModelContents = field(default_factory=ModelContents)
    seconds: dict[Stage, float] = field(default_factory=dict)
    peak_memory: int = 0
    commands: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    log: list[str] = field(default_factory=list)
    # For a tool that is an interpreter: a warm process that runs its scripts in its place.
    interpreters: dict[str, Program] = field(default_factory=dict)
    _is_looking_closer: bool = field(default=False, init=False)

    @property
    def activity(self) -> str:
        """What is going on, in words."""
        return _LOOKING_CLOSER if self._is_looking_closer else _ACTIVITIES[self.stage]

    def run(self, command: Sequence[str], product: str | None = None) -> Exit:
        """Runs a tool that must succeed."""
        ended = self.attempt(command)
        self.require(command[0], ended, product)
        return ended

    def attempt(self, command: Sequence[str], reporting: Sequence[str] = ()) -> Exit:
        """Runs a tool. The `reporting` flags change no result, and so stay out of the record."""
        tool, *arguments = *command, *reporting
        logger.debug("%s: %s", self.folder, shlex.join(command))
        self.commands.append(list(command))
        self.log.append(f"$ {shlex.join(command)}")
        # The time limit is for the stage, which may take several commands.
        limits = replace(self.limits, seconds=self.limits.seconds - self.seconds.get(self.stage, 0))
        try:
            if tool == IMPORT and (importer := self.tools.warm_importer):
                ended = self.pool.run(importer, arguments, self.folder, limits, self.stop)
            elif program := self.interpreters.get(tool):
                script, words = self.folder / arguments[0], arguments[1:]
                ended = self.pool.run(program, words, self.folder, limits, self.stop, script)
            else:
                argv = [*(self.programs.get(tool) or self.tools.executable(tool)), *arguments]
                ended = run(argv, limits, cwd=self.folder, stop=self.stop)
        except OSError as error:
            raise NotChecked(Reason.TOOLCHAIN, f"cannot start {tool}: {error}") from error
        self.add_seconds(ended.seconds)
        self.peak_memory = max(self.peak_memory, ended.peak_memory)
        # A crash prints its command.
        said = ended.output.replace("".join(f" {flag}" for flag in reporting), "")
        self.log += [
            line if len(line) <= _MAX_LOG_LINE else f"{line[:_MAX_LOG_LINE]} [cut]"
            for line in said.splitlines()
        ]
        return ended

    def require(self, tool: str, ended: Exit, product: str | None = None) -> None:
        if not ended.ok:
            raise self.unless_disk_is_full(read_failure(tool, ended, self.limits, self.ingredients))
        if product and not ((made := self.folder / product).is_file() and made.stat().st_size):
            message = f"{tool} exited cleanly without writing {product}"
            raise self.unless_disk_is_full(IreeFailure(Cause.DIAGNOSTIC, message, message))

    def unless_disk_is_full(self, problem: Exception) -> Exception:
        """A tool does not always say that a full disk is what stopped it."""
        if shutil.disk_usage(self.folder).free < _NEARLY_FULL_BYTES:
            return NotChecked(Reason.DISK, f"no space left on the disk of {self.folder}")
        return problem

    def run_helper(
        self, script: Path, *arguments: str | Path, warm: bool | Program = False
    ) -> Exit:
        """Runs a Python program of ours under the same limits. Its time is not IREE's.

        `warm` is for one that many cases need, and that leaves nothing behind in its process.
        It may also be a program whose loaded libraries the helper is to borrow.
        """
        if isinstance(warm, Program):
            return self._run_warm(warm, arguments, guest=script)
        if warm:
            return self._run_warm(Program(Path(sys.executable), str(script)), arguments)
        argv: list[str | Path] = [sys.executable, "-P", script, *arguments]
        return self._with_room(run(argv, self.limits, cwd=self.folder, stop=self.stop))

    def run_onnx_helper(self, script: Path, *arguments: str | Path) -> Exit:
        """One that does only what the importer does too, and so can borrow its loaded onnx."""
        return self.run_helper(script, *arguments, warm=self.with_onnx_loaded)

    @property
    def with_onnx_loaded(self) -> bool | Program:
        """As `warm`, for a helper that needs only onnx."""
        return INSTALLED_IMPORTER if self.tools.warm_importer == INSTALLED_IMPORTER else True

    def look_closer(self, command: Sequence[str]) -> str:
        """Runs a tool for its output alone, outside the record and the stage's time limit."""
        tool, *arguments = command
        argv = [*self.tools.executable(tool), *arguments]
        # A symbolizer takes seconds over a stack that is in the log already.
        env = {"LLVM_DISABLE_SYMBOLIZATION": "1"}
        self._is_looking_closer = True
        ended = run(argv, self.limits, cwd=self.folder, stop=self.stop, env=env)
        self._is_looking_closer = False
        self.add_seconds(ended.seconds)
        return ended.output

    @contextmanager
    def recording(self, commands: list[list[str]]) -> Iterator[None]:
        """Adds to `commands` those that are run inside, however the block ends."""
        earlier = len(self.commands)
        try:
            yield
        finally:
            commands += self.commands[earlier:]

    def off_the_record(self) -> "Workbench":
        """A bench in the same folder, whose commands, times and notes are not this case's."""
        return replace(self, seconds={}, commands=[], notes=[], log=[])

    def forget_last_command(self) -> None:
        """It stays in the log, but is not needed to repeat the result."""
        self.commands.pop()

    def start_stage_over(self) -> None:
        """After its first command, of which no trace stays in the record."""
        said = self.log.index(f"$ {shlex.join(self.commands.pop())}")
        del self.log[said:], self.seconds[self.stage]

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def add_seconds(self, seconds: float) -> None:
        self.seconds[self.stage] = self.seconds.get(self.stage, 0) + seconds

    def _run_warm(
        self, program: Program, arguments: Sequence[str | Path], guest: Path | None = None
    ) -> Exit:
        words = list(map(str, arguments))
        ended = self.pool.run(program, words, self.folder, self.limits, self.stop, guest)
        return self._with_room(ended)

    def _with_room(self, ended: Exit) -> Exit:
        """Else a helper that could not write would seem to have found no other culprit."""
        if found_the_disk_full(ended):
            raise NotChecked(Reason.DISK, f"no space left on the disk of {self.folder}")
        return ended
