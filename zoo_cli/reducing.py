"""A released import path. The code is in zoo_app/reduce.py."""

from report.history.store import History
from zoo_app.one_case import CaseUnderTest
from zoo_app.reduce import logger as logger
from zoo_app.reduce import reduce_case
from zoo_app.reproduce import CaseHistory
from zoo_checker.triage.destination import Destination
from zoo_cli.terminal import Terminal, show_reproduction


def reduce_and_report(
    subject: CaseUnderTest,
    destination: Destination,
    history: History,
    deadline: float,
    *,
    past: bool,
) -> int:
    known = CaseHistory.for_case(history, subject)
    return show_reproduction(
        reduce_case(subject, destination, known, deadline, Terminal(), past=past)
    )
