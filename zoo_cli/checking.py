"""A released import path. The code is in zoo_app/check.py."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from zoo_app.check import Check
from zoo_app.check import logger as logger
from zoo_app.options import CheckOptions
from zoo_app.outputs import Outputs
from zoo_checker.execution.request import Request
from zoo_checker.processes.warm import WarmPool
from zoo_cli.reporter import Reporter
from zoo_cli.terminal import show_report, show_selection


@dataclass(frozen=True, kw_only=True)
class Course:
    command: Sequence[str] = ()
    reproducers: Path | None = None
    rerun: str | None = None
    resume: bool = False
    update_expectations: bool = False
    deadline: float | None = None
    pool: WarmPool = field(default_factory=WarmPool)


def print_paths(requests: Sequence[Request], course: Course, outputs: Outputs) -> int:
    return show_selection(requests, _options(course, outputs))


def check_and_report(requests: Sequence[Request], course: Course, reporter: Reporter) -> int:
    options = _options(course, reporter.outputs)
    return show_report(Check(options, reporter, None, course.deadline, course.pool).run(requests))


def _options(course: Course, outputs: Outputs) -> CheckOptions:
    given = {key: value for key, value in vars(course).items() if key not in ("deadline", "pool")}
    return CheckOptions(**given, history=outputs.history)
