"""Tries the user's flags on a tiny program, so that a typo is not recorded as IREE failing."""

import shlex
import tempfile
from pathlib import Path

from zoo_checker.config.settings import Settings
from zoo_checker.errors import SetupError
from zoo_checker.processes.child import Exit, Limits, run
from zoo_checker.results import Target
from zoo_checker.toolchain.commands import MLIR_FILE, compile_command, run_command
from zoo_checker.toolchain.failures import rejects_flags
from zoo_checker.toolchain.identify import QUERY_LIMITS
from zoo_checker.toolchain.locate import COMPILE, Tools
from zoo_checker.toolchain.target import resolve_target

_PROGRAM = """
func.func @probe() -> tensor<4xf32> {
  %input = util.unfoldable_constant dense<-1.0> : tensor<4xf32>
  %result = math.absf %input : tensor<4xf32>
  return %result : tensor<4xf32>
}
"""


def probe(tools: Tools, settings: Settings, target: Target, scratch: Path) -> None:
    if not settings.has_flags:
        return
    limits = Limits(min(settings.timeout or QUERY_LIMITS.seconds, QUERY_LIMITS.seconds))
    refusal = _first_refusal(tools, target, limits, scratch)
    if refusal is None:
        return
    tool, ended = refusal
    # A build that fails without the user's flags too is broken, and that is worth recording.
    if not rejects_flags(ended.output):
        plain = resolve_target(tools, Settings(compile_only=target.device is None))
        if _first_refusal(tools, plain, limits, scratch):
            return
    if tool == COMPILE:
        what = f"the flags {shlex.join(target.compile_flags)}"
    else:
        what = f"{shlex.join(target.run_flags)} for a module compiled for {target.backend}"
    complaint = [line[:300] for line in ended.output.strip().splitlines()[:3]]
    raise SetupError("\n  ".join([f"{tool} rejects {what}:", *complaint]))


def _first_refusal(
    tools: Tools, target: Target, limits: Limits, scratch: Path
) -> tuple[str, Exit] | None:
    commands = [compile_command(target)]
    if target.device:
        commands.append(run_command(target, "probe"))
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        Path(folder, MLIR_FILE).write_text(_PROGRAM, encoding="utf-8")
        for tool, *arguments in commands:
            ended = run([*tools.executable(tool), *arguments], limits, cwd=Path(folder))
            if not ended.ok:
                # A crash or a hang is no comment on the flags: the cases will show it.
                return (tool, ended) if ended.code > 0 else None
    return None
