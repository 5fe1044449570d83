"""A released import path. The code is in zoo_app/from_history.py."""

from report.history.store import History
from zoo_app import from_history
from zoo_checker.execution.request import Request
from zoo_cli.terminal import Terminal


def narrowed_to_last_run(
    request: Request, which: str, history: History, series: str, *, resuming: bool = False
) -> Request | None:
    return from_history.narrowed_to_last_run(
        request, which, history, series, resuming=resuming, observer=Terminal()
    )
