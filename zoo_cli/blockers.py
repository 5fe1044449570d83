"""`blockers`: all that keeps models from passing."""

from typing import Any

import click

from zoo_app.options import BlockersOptions
from zoo_checker.config.options import SelectionOptions, SourceOptions
from zoo_checker.config.settings import Settings
from zoo_cli.flags import flags_of, options_from
from zoo_cli.help import ByTopic
from zoo_cli.options import with_logging


@click.command(cls=ByTopic)
@click.argument("cases", nargs=-1, metavar="[CASE]...")
@flags_of(SourceOptions, SelectionOptions, Settings, BlockersOptions)
@with_logging
def blockers(cases: tuple[str, ...], **given: Any) -> int:
    """List all that blocks each CASE, and what to implement next.

    Checks each distinct node of an ONNX model alone. Without CASE it takes the cases that the
    flags choose, or else those that fail in history.
    """
    from zoo_app.blockers import blockers as find_blockers
    from zoo_cli.terminal import Terminal, show_blockers

    return show_blockers(find_blockers(cases, options_from(BlockersOptions, given), Terminal()))
