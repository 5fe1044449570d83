"""The compile stage. Where IREE's message does not name the cause, a second compilation does."""

import re
from collections.abc import Callable
from dataclasses import replace

from zoo_checker.errors import IreeFailure
from zoo_checker.processes.child import Exit
from zoo_checker.results import Cause, Target, with_operator
from zoo_checker.toolchain.commands import MODULE_FILE, NO_THREADS, compile_command
from zoo_checker.toolchain.crashes import REPLAY, crashing_operator, crashing_pass
from zoo_checker.toolchain.locate import COMPILE
from zoo_checker.toolchain.signatures import illegal_signature
from zoo_checker.toolchain.statistics import compile_with_counts
from zoo_checker.toolchain.workbench import Workbench

_SHOW_WHAT_IS_LEFT = (
    "--mlir-print-ir-after-failure",
    "--mlir-elide-elementsattrs-if-larger=4",
    "--mlir-elide-resource-strings-if-larger=16",
)
# These are lowered along with their user, and stay only if it does.
_OPERAND_ONLY = r"torch\.(?:constant\.|vtensor\.literal|prim\.ListConstruct)"
_LEFT_OVER = re.compile(rf'(?:= |^\s*)"?(?!{_OPERAND_ONLY})(torch\.[\w.]+)', re.MULTILINE)


def compile_module(
    bench: Workbench,
    target: Target,
    mlir_file: str,
    *,
    may_use_threads: bool,
    on_flake: Callable[[IreeFailure], None] = lambda _: None,
) -> tuple[Exit, bool]:
    """Also returns whether it did use threads.

    `on_flake` is given a failure with threads that did not come again without them.
    """
    tried = _with_threads(bench, target, mlir_file) if may_use_threads else None
    if isinstance(tried, Exit):
        return tried, True
    command = compile_command(target, mlir_file)
    try:
        ended = compile_with_counts(bench, command)
    except IreeFailure as failure:
        raise replace(failure, signature=_closer_signature(failure, command, bench)) from None
    if tried:
        bench.note(f"it compiles only with --{NO_THREADS}; without it: {tried.message}")
        # Threads take more memory, and it was our choice to use them.
        if tried.cause is not Cause.MEMORY:
            on_flake(tried)
    return ended, False


def _with_threads(bench: Workbench, target: Target, mlir_file: str) -> Exit | IreeFailure:
    """A failure is returned, and off the record: the verdict is to be that of a full night."""
    command = [word for word in compile_command(target, mlir_file) if word != f"--{NO_THREADS}"]
    try:
        return compile_with_counts(bench, command)
    except IreeFailure as failure:
        # Without threads it would only take longer still.
        if failure.cause is Cause.TIMEOUT:
            raise
        bench.start_stage_over()
        (bench.folder / MODULE_FILE).unlink(missing_ok=True)
        return failure


def _closer_signature(failure: IreeFailure, command: list[str], bench: Workbench) -> str:
    if failure.cause is Cause.CRASH:
        if name := crashing_pass(command, bench):
            return _crash_signature(failure, name, bench)
    elif re.match(rf"failed to legalize operation '{_OPERAND_ONLY}", failure.signature):
        dump = bench.look_closer([*command, *_SHOW_WHAT_IS_LEFT]).partition("IR Dump After")[2]
        if found := _LEFT_OVER.search(dump):
            bench.log.append(f"[compiled again with {_SHOW_WHAT_IS_LEFT[0]}: {found[1]} is left]")
            return illegal_signature(found[1])
    return failure.signature


def _crash_signature(failure: IreeFailure, pass_name: str, bench: Workbench) -> str:
    crashed = f"{COMPILE} crashed with {failure.signal}"
    signature = failure.signature.replace(crashed, f"{crashed} in {pass_name}", 1)
    if operator := crashing_operator(bench):
        bench.log.append(f"[{' '.join(REPLAY)} --log-actions-to: it was rewriting {operator}]")
        return with_operator(signature, operator)
    return signature
