"""The commands that check one case of a run again, with the same IREE."""

import re
import shlex
from collections.abc import Iterable
from itertools import pairwise

from report.wording import build_name
from zoo_checker.results import CaseId, Cause, Result, Run, RunHeader, Toolchain

_INSTALLABLE = re.compile(r"\d+\.\d+\.\d+(rc\d+)?")
COMPARES_NOTHING = (
    "IREE's own commands compare nothing; `zoo-runner reproduce` writes a script that does."
)


def source_arguments(run: Run) -> dict[CaseId, tuple[str, ...]]:
    return {case: source.arguments for source in run.sources for case in source.listing}


def repeat_command(run: RunHeader, source: Iterable[str], case: CaseId) -> str:
    flags = (*_with_iree(run), *(["--benchmark"] if run.benchmark else []))
    return shlex.join(["zoo-runner", *source, "-m", case, *flags, "--no-record"])


def reproduce_command(run: RunHeader, source: Iterable[str], case: CaseId) -> str:
    return shlex.join(["zoo-runner", "reproduce", case, *source, *_with_iree(run)])


def installable(toolchain: Toolchain) -> str | None:
    """Returns what --iree would install this build by, if it is no local one."""
    name = toolchain.release or toolchain.build or ""
    return name if _INSTALLABLE.fullmatch(name) else None


def build_argument(run: RunHeader) -> str | None:
    """Returns what --iree would find the run's build by. A folder may hold another one by now."""
    given = dict(pairwise(run.arguments)).get("--iree")
    return given or installable(run.toolchain)


def names_its_iree(run: RunHeader) -> bool:
    return "--iree" in _with_iree(run)


def stock_script(run: RunHeader, result: Result, commands: str) -> str:
    """Wraps a case's commands, so that neither another IREE nor a wrong answer looks like a pass.

    In a subshell, since they are pasted into the reader's own shell.
    """
    lines = commands.splitlines()
    if stamp := run.toolchain.build:
        wheels = installable(run.toolchain)
        hint = f": pip install iree-base-compiler=={wheels} iree-base-runtime=={wheels}"
        wrong = shlex.quote(f"The PATH lacks {build_name(run.toolchain)}{hint if wheels else ''}")
        test = f"iree-compile --version | grep -qF -e {shlex.quote(stamp)}"
        lines.insert(0, f"{test} || {{ echo {wrong}; exit 2; }}")
    if result.cause in (None, Cause.MISMATCH) and not result.is_unrun:
        lines.append(f"echo {shlex.quote(COMPARES_NOTHING)}; exit 2")
    return "\n".join(["( set -e", *lines, ")"])


def _with_iree(run: RunHeader) -> tuple[str, ...]:
    wanted = "--iree" not in run.arguments and installable(run.toolchain)
    return (*run.arguments, "--iree", wanted) if wanted else run.arguments
