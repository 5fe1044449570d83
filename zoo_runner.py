#!/usr/bin/env python3
"""Zoo Runner's command, and its Python interface (docs/python.md).

Names are loaded on first use, so that a file of cases gets `case` and nothing else.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from zoo_checker.frontends.python.marking import case

if TYPE_CHECKING:
    from report.errors import ReportError
    from zoo_app.interface import bisect, blockers, check, compare, reduce, reproduce
    from zoo_app.reading import History
    from zoo_checker.errors import SetupError, Stopped
    from zoo_checker.results import Result, Run, Status
    from zoo_cli.main import main

__all__ = [
    "History",
    "ReportError",
    "Result",
    "Run",
    "SetupError",
    "Status",
    "Stopped",
    "bisect",
    "blockers",
    "case",
    "check",
    "compare",
    "main",
    "reduce",
    "reproduce",
]

_HOMES = {
    **dict.fromkeys(
        ("bisect", "blockers", "check", "compare", "reduce", "reproduce"), "zoo_app.interface"
    ),
    **dict.fromkeys(("Result", "Run", "Status"), "zoo_checker.results"),
    **dict.fromkeys(("SetupError", "Stopped"), "zoo_checker.errors"),
    "History": "zoo_app.reading",
    "ReportError": "report.errors",
    "main": "zoo_cli.main",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__


if __name__ == "__main__":
    __getattr__("main")()
