"""`reduce`: the fewest nodes that still fail."""

from typing import Any

import click

from zoo_app.options import ReduceOptions
from zoo_checker.config.options import SourceOptions
from zoo_checker.config.settings import Settings
from zoo_cli.flags import flags_of, options_from
from zoo_cli.help import ByTopic
from zoo_cli.options import with_logging


@click.command(cls=ByTopic)
@click.argument("case")
@flags_of(SourceOptions, Settings, ReduceOptions)
@with_logging
def reduce(case: str, **given: Any) -> int:
    """Cut CASE down to the dispatch or the nodes that fail alike.

    Writes what `reproduce` writes, with the smaller model and its data set, and dispatch.mlir if
    one dispatch fails by itself.
    """
    from zoo_app.reduce import reduce as cut_down
    from zoo_cli.terminal import Terminal, show_reproduction

    return show_reproduction(cut_down(case, options_from(ReduceOptions, given), Terminal()))
