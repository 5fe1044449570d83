"""`backfill`: a history on the first day."""

from typing import Any

import click

from zoo_app.options import CheckOptions, HistoryOptions, SiteOptions, WorkOptions
from zoo_checker.config.options import RunOptions, SelectionOptions, SourceOptions
from zoo_checker.config.settings import Settings
from zoo_cli.flags import flags_of, options_from
from zoo_cli.help import ByTopic
from zoo_cli.options import with_logging


@click.command(cls=ByTopic)
@click.argument("versions", metavar="VERSION...", nargs=-1, required=True)
@flags_of(
    SourceOptions, SelectionOptions, Settings, RunOptions, WorkOptions, HistoryOptions, SiteOptions
)
@with_logging
def backfill(versions: tuple[str, ...], **given: Any) -> int:
    """Check under each of these releases, and record them all.

    One that cannot be installed is left out, and the exit status is then 2.
    """
    from zoo_app.backfill import backfill as check_releases
    from zoo_cli.terminal import Terminal, show_report

    return show_report(check_releases(versions, options_from(CheckOptions, given), Terminal()))
