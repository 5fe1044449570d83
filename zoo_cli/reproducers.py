"""A released import path. The code is in zoo_app/alarm_reproducers.py."""

from pathlib import Path

from report.exports.judged import Judged
from zoo_app import alarm_reproducers
from zoo_app.alarm_reproducers import MAX_BYTES as MAX_BYTES
from zoo_app.alarm_reproducers import MAX_FOLDERS as MAX_FOLDERS
from zoo_app.alarm_reproducers import logger as logger
from zoo_checker.execution.plan import Plan
from zoo_cli.terminal import Terminal


def write_reproducers(plan: Plan, judged: Judged, parent: Path, deadline: float | None) -> None:
    alarm_reproducers.write_reproducers(plan, judged, parent, deadline, Terminal())
