"""A released import path. The code is in zoo_app/requesting.py."""

from pathlib import Path
from typing import Any

from zoo_app.options import CheckOptions, WorkOptions
from zoo_app.requesting import make_requests, work_folder
from zoo_checker.execution.request import Request
from zoo_cli.flags import options_from


def workdir_of(given: dict[str, Any]) -> Path:
    return work_folder(options_from(WorkOptions, given))


def requests_from(given: dict[str, Any]) -> list[Request]:
    return make_requests(options_from(CheckOptions, given))
