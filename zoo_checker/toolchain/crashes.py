"""Finds the pass in which the compiler crashes, and the operator that the pass was working on.

Not from the stack, which needs a symbolizer and so would differ between machines.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Thread

from zoo_checker.toolchain.commands import NO_THREADS
from zoo_checker.toolchain.locate import OPT
from zoo_checker.toolchain.workbench import Workbench

# The IR before the pass, with the pass and its options.
CRASH_FILE = "crash.mlir"
REPLAY = (OPT, CRASH_FILE, "--run-reproducer", "-o", os.devnull)
NAME_THE_PASS = (
    f"--mlir-pass-pipeline-crash-reproducer={CRASH_FILE}",
    "--mlir-pass-pipeline-local-reproducer",
    f"--{NO_THREADS}",
)
_PASS = re.compile(r"Pipeline failed while executing \[?`([^`]+)`(?: on .*?operation(: @\S+))?")
_PATTERN = re.compile(r"begins .*?Action `apply-pattern .*? \((?:%[^=]*= )?\"?(\w+\.[\w.]+)(.*)")
_OPERATOR_NAME = re.compile(r'"((?:onnx|torch)\.[\w.]+)"')
_TAIL_BYTES = 1 << 16


def crashing_pass(command: Sequence[str], bench: Workbench) -> str | None:
    """Compiles again, which leaves CRASH_FILE in the bench's folder."""
    found = _PASS.search(bench.look_closer([*command, *NAME_THE_PASS]))
    if not found:
        return None
    bench.log.append(
        f"[compiled again with {' '.join(NAME_THE_PASS)}: in {found[1]}{found[2] or ''}]"
    )
    return found[1]


def crashing_operator(bench: Workbench) -> str | None:
    """Replays CRASH_FILE, and returns the operation of the rewrite pattern that never ended."""
    if not (bench.tools.has_opt and (bench.folder / CRASH_FILE).exists()):
        return None
    try:
        with _terminal() as (name, written):
            bench.look_closer([*REPLAY, f"--{NO_THREADS}", f"--log-actions-to={name}"])
    except OSError:
        return None
    last_line = written.decode(errors="replace").rstrip().rpartition("\n")[2]
    if not (found := _PATTERN.search(last_line)):
        return None
    named = _OPERATOR_NAME.search(found[2]) if found[1] == "torch.operator" else None
    return named[1] if named else found[1]


@contextmanager
def _terminal() -> Iterator[tuple[str, bytearray]]:
    """Gives a terminal's name, and afterwards the end of what was written to it.

    LLVM buffers its output to anything else, and a crash loses the buffer.
    """
    ours, theirs = os.openpty()
    tail = bytearray()

    def drain() -> None:
        with suppress(OSError):
            while chunk := os.read(ours, _TAIL_BYTES):
                tail[:] = (tail + chunk)[-_TAIL_BYTES:]

    reader = Thread(target=drain, daemon=True)
    reader.start()
    try:
        yield os.ttyname(theirs), tail
    finally:
        os.close(theirs)
        reader.join()
        os.close(ours)
