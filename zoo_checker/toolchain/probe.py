"""Tries the user's flags on a tiny program, so that a typo is not recorded as IREE failing."""

import os
import shlex
import tempfile
from pathlib import Path

from zoo_checker.config.settings import Settings
from zoo_checker.errors import SetupError
from zoo_checker.processes.child import Limits, run
from zoo_checker.results import Target
from zoo_checker.toolchain.commands import MLIR_FILE, MODULE_FILE, compile_command, run_command
from zoo_checker.toolchain.failures import rejects_flags, signal_name
from zoo_checker.toolchain.flags import conversions_in
from zoo_checker.toolchain.identify import QUERY_LIMITS
from zoo_checker.toolchain.locate import COMPILE, LINKER_VARIABLE, Tools
from zoo_checker.toolchain.target import resolve_target

# In the form that the importer writes, so that flags about the input are tried too.
_PROGRAM = """
!tensor = !torch.vtensor<[4],f32>
func.func @probe(%x: !tensor) -> !tensor attributes {torch.onnx_meta.opset_version = 17 : si64} {
  %y = torch.operator "onnx.Abs"(%x) : (!tensor) -> !tensor
  return %y : !tensor
}
"""
_OUTPUT_FILE = "output.npy"


def probe(tools: Tools, settings: Settings, target: Target, scratch: Path) -> None:
    linker = os.environ.get(LINKER_VARIABLE)
    if not (settings.has_flags or linker):
        return
    limits = Limits(min(settings.timeout or QUERY_LIMITS.seconds, QUERY_LIMITS.seconds))
    refusal = _first_refusal(tools, target, limits, scratch)
    if refusal is None:
        return
    tool, output = refusal
    if linker and "failed to link" in output:
        raise SetupError(f"{tool} cannot link with {linker}, which {LINKER_VARIABLE} names")
    # A build that fails without the user's flags too is broken, and that is worth recording.
    if not rejects_flags(output):
        plain = resolve_target(tools, Settings(compile_only=target.device is None))
        if _first_refusal(tools, plain, limits, scratch):
            return
    if tool == COMPILE:
        what = f"the flags {shlex.join(target.compile_flags)}"
    elif flag := conversions_in(target.compile_flags).get("float32"):
        what = f"a module compiled with --{flag} (-C compiles without running)"
    else:
        what = f"{shlex.join(target.run_flags)} for a module compiled for {target.backend}"
    complaint = [line[:300] for line in output.strip().splitlines()[:3]]
    raise SetupError("\n  ".join([f"{tool} rejects {what}:", *complaint]))


def _first_refusal(
    tools: Tools, target: Target, limits: Limits, scratch: Path
) -> tuple[str, str] | None:
    """The tool that did not do its part, and why."""
    steps = [(compile_command(target), MODULE_FILE, "a module")]
    if target.device:
        tensors = ["--input=4xf32=-1", f"--output=@{_OUTPUT_FILE}"]
        steps.append(([*run_command(target, "probe"), *tensors], _OUTPUT_FILE, "an output"))
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        Path(folder, MLIR_FILE).write_text(_PROGRAM, encoding="utf-8")
        for (tool, *arguments), product, what in steps:
            ended = run([*tools.executable(tool), *arguments], limits, cwd=Path(folder))
            if ended.exceeded or signal_name(ended.code):
                # A crash or a hang is no comment on the flags: the cases will show it.
                return None
            if not ended.ok:
                return tool, ended.output
            if not _is_module_or_tensor(Path(folder, product)):
                return tool, f"with them it does not write {what}"
    return None


def _is_module_or_tensor(path: Path) -> bool:
    """Flags such as --compile-to leave MLIR in the module's place. A module may be zipped."""
    start = path.read_bytes()[:12] if path.is_file() else b""
    return start.startswith((b"PK\3\4", b"\x93NUMPY")) or start.endswith(b"IREE")
