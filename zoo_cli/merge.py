"""`merge`: one recorded run from its shards."""

from pathlib import Path
from typing import Any

import click

from zoo_app.options import OutputOptions
from zoo_cli.flags import flags_of, options_from
from zoo_cli.help import ByTopic
from zoo_cli.options import with_logging


@click.command(cls=ByTopic)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=Path)
@flags_of(OutputOptions)
@with_logging
def merge(files: tuple[Path, ...], **given: Any) -> int:
    """Record the shards' --json files as one run.

    The cases of a shard that is missing or damaged are unchecked, and the exit status is 2.
    """
    from zoo_app.merge import merge as merge_shards
    from zoo_cli.terminal import Terminal, show_report

    return show_report(merge_shards(files, options_from(OutputOptions, given), Terminal()))
