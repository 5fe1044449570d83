"""A released import path. The code is in zoo_app/one_case.py and zoo_app/reproduce.py."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from report.history.store import History
from zoo_app.one_case import CaseUnderTest as Subject
from zoo_app.options import CaseOptions, ReproduceOptions
from zoo_app.reproduce import CaseHistory as Background
from zoo_app.reproduce import case_and_destination, write_reproduction
from zoo_app.reproduce import write_folder as hand_over
from zoo_app.requesting import single_request
from zoo_checker.execution.request import Request
from zoo_checker.triage.destination import Destination
from zoo_checker.triage.lab import Examined, Lab
from zoo_cli.console import start_logging
from zoo_cli.flags import options_from
from zoo_cli.terminal import show_reproduction

__all__ = [
    "Background",
    "Subject",
    "conclude",
    "hand_over",
    "one_request",
    "subject_and_destination",
]


def one_request(given: dict[str, Any]) -> Request:
    start_logging(given["log_level"], given["log_to_file"])
    return single_request(options_from(CaseOptions, given))


def subject_and_destination(given: dict[str, Any]) -> tuple[Subject, Destination]:
    start_logging(given["log_level"], given["log_to_file"])
    return case_and_destination(given["case"], options_from(ReproduceOptions, given))


def conclude(
    subject: Subject,
    lab: Lab,
    examined: Examined,
    destination: Destination,
    history: History,
    remarks: Sequence[str] = (),
    was_hidden: bool = False,
) -> int:
    known = Background.for_case(history, subject)
    known = replace(known, turn=None) if was_hidden else known
    return show_reproduction(
        write_reproduction(subject, lab, examined, destination, known, remarks)
    )
