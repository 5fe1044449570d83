"""`reproduce`: a folder that repeats a result."""

from typing import Any

import click

from zoo_cli import request_options


@click.command()
@request_options.one_case
@request_options.output_folder
def reproduce(**given: Any) -> int:
    """Write a folder that repeats CASE with IREE's own tools.

    It holds the model, MLIR, data, a run.sh, and an issue.md that is ready to paste.
    """
    from report.history.store import History
    from zoo_checker.triage.lab import Lab
    from zoo_cli.triage import conclude, subject_and_destination

    subject, destination = subject_and_destination(given)
    with Lab(subject.request) as lab:
        examined = subject.examine(lab)
        return conclude(subject, lab, examined, destination, History(given["historydir"]))
