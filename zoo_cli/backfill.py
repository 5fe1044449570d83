"""`backfill`: a history on the first day."""

from dataclasses import replace
from typing import Any

import click

from zoo_cli import options, request_options


@click.command()
@click.argument("versions", metavar="VERSION...", nargs=-1, required=True)
@request_options.sources
@request_options.selection
@request_options.settings
@request_options.jobs
@request_options.retries
@request_options.benchmark
@request_options.work_folder
@options.history_folder
@options.site
@options.logs
def backfill(versions: tuple[str, ...], **given: Any) -> int:
    """Check under each of these releases, and record them all.

    One that cannot be installed is left out, and the exit status is then 2.
    """
    from report.analysis.gate import FailOn
    from zoo_checker.toolchain.environments import Unavailable
    from zoo_checker.toolchain.releases import as_release, tools_for
    from zoo_cli.checking import Course, check_and_report
    from zoo_cli.console import start_logging
    from zoo_cli.outputs import Outputs
    from zoo_cli.reporter import Reporter
    from zoo_cli.requesting import requests_from

    start_logging(given["log_level"], given["log_to_file"])
    releases = set(filter(None, map(as_release, versions)))
    if odd := next((text for text in versions if not as_release(text)), None):
        raise click.UsageError(f"{odd!r} is not a version of IREE such as 3.13.0")
    requests = requests_from(given)
    outputs = Outputs(
        history=given["historydir"],
        site=given["reportdir"],
        alias=given["alias"],
        fail_on=FailOn.NEVER,
    )
    reporter, each = Reporter(outputs), []
    for release in map(str, sorted(releases)):
        try:
            tools_for(release, requests[0].workdir)
            each += [replace(request, iree=release) for request in requests]
        except Unavailable as error:
            reporter.troubles.append(str(error))
    return check_and_report(each, Course(), reporter) if each else reporter.conclude()
