"""The commands that check one case of a run again."""

import shlex
from collections.abc import Iterable

from zoo_checker.results import CaseId, Run, RunHeader


def source_arguments(run: Run) -> dict[CaseId, tuple[str, ...]]:
    return {case: source.arguments for source in run.sources for case in source.listing}


def repeat_command(run: RunHeader, source: Iterable[str], case: CaseId) -> str:
    flags = (*run.arguments, *(["--benchmark"] if run.benchmark else []))
    return shlex.join(["zoo-runner", *source, "-m", case, *flags, "--no-record"])


def reproduce_command(run: RunHeader, source: Iterable[str], case: CaseId) -> str:
    return shlex.join(["zoo-runner", "reproduce", case, *source, *run.arguments])
