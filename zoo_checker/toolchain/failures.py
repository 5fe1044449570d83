"""Decides whose fault a failed command is, and of what kind."""

import re
import signal
from pathlib import Path

from zoo_checker.errors import IreeFailure, NoAnswer, NotChecked
from zoo_checker.processes.child import NOT_EXECUTABLE, NOT_FOUND, Exit, Limits
from zoo_checker.results import Cause, Reason
from zoo_checker.toolchain.shell import has_memory_ulimit
from zoo_checker.toolchain.signatures import (
    ModelContents,
    crash_signature,
    diagnostic_signature,
    first_error,
    rejected_operator,
)

# No compiler sends these to itself: they come from an operator, a scheduler or the kernel.
_OUTSIDE_SIGNALS = ("SIGKILL", "SIGTERM", "SIGINT", "SIGHUP", "SIGXCPU")
_SIGNALS = signal.valid_signals()
_DISK_FULL = re.compile(r"No space left on device|Disk quota exceeded|File too large")
_BAD_FLAGS = re.compile(
    r"Unknown command line argument|: for the -+\S+ option: |FLAGS ERROR"
    r"|error: unrecognized arguments|NOT_FOUND; no provider registered"
)
_BROKEN_MACHINE = re.compile(
    r"error while loading shared libraries.*|Too many open files"
    r"|Resource temporarily unavailable|^(?:ModuleNotFoundError|ImportError): .*"
    r"|version `\S+' not found.*|required embedded linker tool .* not found"
    r"|unable to find iree-lld"
    r"|^AttributeError: module 'onnx[\w.]*' has no attribute .*"
    # No more threads or processes, as under ulimit -u or in a container.
    r"|can't start new thread|(?:thread creation|pthread_create) failed.*|Cannot fork"
    # The shell through which the compiler starts its linker. 32512 is its status 127.
    r"|^sh: .*(?:not found|No such file or directory|[Ss]yntax error.*|Permission denied)$"
    r"|command line returned exit code (?:32512|-1)\b",
    re.MULTILINE,
)
# A GPU can be taken, filled or lost at any time. Until it is open, the module has had no part.
DEVICE_NOT_OPENED = "; creating (driver for )?device '"
_GPU_NOT_OPENED = re.compile(f"{DEVICE_NOT_OPENED}(?!local)")
_OUT_OF_MEMORY = re.compile(
    r"std::bad_alloc|LLVM ERROR: out of memory|^\S*MemoryError\b|Cannot allocate memory"
    r"|RESOURCE_EXHAUSTED;[^\n]*(alloc|OUT_OF_\w*MEMORY|OutOfMemory)",
    re.MULTILINE,
)
# A line that quotes an operation, or a field of an ONNX node.
_QUOTING = re.compile(r'^(?:.*?%[\w:]+ = |.*?see current operation: | *[a-z_]+: (?=")).*', re.M)
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*"?')


def _own_words(output: str) -> str:
    """Leaves out the model's strings, such as a classifier's labels, which may say anything."""
    return _QUOTING.sub(lambda line: _STRING.sub('""', line[0]), output)


def rejects_flags(output: str) -> bool:
    return bool(_BAD_FLAGS.search(_own_words(output)))


def is_our_problem(ended: Exit) -> bool:
    return _our_problem("", ended) is not None


def gave_no_answer(ended: Exit) -> bool:
    """Whether a helper failed for another reason than what it was asked about."""
    lacked_memory = not ended.ok and _OUT_OF_MEMORY.search(_own_words(ended.output))
    return bool(ended.exceeded or lacked_memory or (not ended.ok and is_our_problem(ended)))


def answered(ended: Exit, helper: Path) -> Exit:
    """Raises NoAnswer if it gave none. A timeout is one: the work may be endless or too large."""
    if ended.exceeded is Cause.TIMEOUT or not gave_no_answer(ended):
        return ended
    ours = None if ended.exceeded else _our_problem(f"our helper {helper.name}", ended)
    if ours:
        raise NoAnswer(ours.reason, str(ours))
    raise NoAnswer(Reason.TOOLCHAIN, f"our helper {helper.name} lacked memory: {ended.summary}")


def found_the_disk_full(ended: Exit) -> bool:
    is_said = not ended.ok and _DISK_FULL.search(_own_words(ended.output))
    return bool(is_said) or signal_name(ended.code) == "SIGXFSZ"


def signal_name(code: int) -> str | None:
    # A shell script around a tool reports its signal as 128 + N.
    number = -code if code < 0 else code - 128
    if number not in _SIGNALS:
        return None
    return next((known.name for known in signal.Signals if known == number), f"SIG{number}")


def read_failure(
    tool: str, ended: Exit, limits: Limits, model: ModelContents
) -> IreeFailure | NotChecked:
    if ended.exceeded is Cause.TIMEOUT:
        message = f"{tool} was stopped after {limits.seconds:g} s"
        return IreeFailure(Cause.TIMEOUT, f"{tool} timed out", message)
    if ended.exceeded is Cause.MEMORY:
        message = f"{tool} was stopped above {(limits.memory or 0) / 2**20:,.0f} MiB"
        return IreeFailure(Cause.MEMORY, f"{tool} ran out of memory", message)

    signalled = signal_name(ended.code)
    if ours := _our_problem(tool, ended):
        return ours
    if _OUT_OF_MEMORY.search(_own_words(ended.output)):
        return IreeFailure(Cause.MEMORY, f"{tool} ran out of memory", first_error(ended.output))
    if signalled:
        signature = crash_signature(tool, signalled, ended.output)
        return IreeFailure(Cause.CRASH, signature, f"{tool} died of {signalled}", signalled)
    if not ended.output.strip():
        message = f"{tool} exited with status {ended.code} and no message"
        return IreeFailure(Cause.DIAGNOSTIC, message, message)
    signature = diagnostic_signature(ended.output, model)
    rejected = rejected_operator(ended.output, model)
    return IreeFailure(Cause.DIAGNOSTIC, signature, first_error(ended.output), rejected=rejected)


def _our_problem(tool: str, ended: Exit) -> NotChecked | None:
    output, signalled = _own_words(ended.output), signal_name(ended.code)
    if found_the_disk_full(ended):
        return NotChecked(Reason.DISK, f"{tool} could not write its output: no space left")
    if signalled in _OUTSIDE_SIGNALS:
        hint = ", perhaps by the kernel for want of memory" if signalled == "SIGKILL" else ""
        return NotChecked(Reason.KILLED, f"{tool} was sent {signalled} from outside{hint}")
    if has_memory_ulimit() and _OUT_OF_MEMORY.search(output):
        return NotChecked(Reason.TOOLCHAIN, f"{tool} ran out of memory under ulimit -v or -d")
    if _BAD_FLAGS.search(output):
        return NotChecked(Reason.TOOLCHAIN, f"{tool} rejects its flags: {first_error(output)}")
    if _GPU_NOT_OPENED.search(output):
        why = first_error(output).partition("; creating ")[0]
        return NotChecked(Reason.TOOLCHAIN, f"{tool} cannot open the device: {why}")
    if broken := _BROKEN_MACHINE.search(output):
        return NotChecked(Reason.TOOLCHAIN, f"{tool} cannot work here: {broken[0][:300]}")
    if ended.code in (NOT_EXECUTABLE, NOT_FOUND):
        return NotChecked(Reason.TOOLCHAIN, f"{tool} cannot start: {ended.summary}")
    return None
