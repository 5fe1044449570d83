"""`reduce`: the fewest nodes that still fail."""

import time
from typing import Any

import click

from zoo_checker.config import values
from zoo_cli import request_options


@click.command()
@request_options.one_case
@request_options.output_folder
@click.option("--past", is_flag=True, help="Reduce what the first failing node hides.")
@click.option(
    "--max-time",
    "--budget",
    type=values.duration,
    default="30m",
    show_default=True,
    metavar="TIME",
    help="Then settle for the best so far.",
)
def reduce(**given: Any) -> int:
    """Cut CASE down to the fewest nodes that fail alike.

    Writes what `reproduce` writes, with the smaller model and its data set.
    """
    deadline = time.monotonic() + given["max_time"]
    from report.history.store import History
    from zoo_cli.reducing import reduce_and_report
    from zoo_cli.triage import subject_and_destination

    subject, destination = subject_and_destination(given)
    history = History(given["historydir"])
    return reduce_and_report(subject, destination, history, deadline, past=given["past"])
