"""`compare`: whether a patch or a flag made anything slower."""

from typing import Any

import click

from zoo_app.options import CompareOptions
from zoo_checker.config.options import SelectionOptions, SourceOptions
from zoo_checker.config.settings import Settings
from zoo_cli.flags import flags_of, options_from
from zoo_cli.help import ByTopic
from zoo_cli.options import with_logging


@click.command(cls=ByTopic)
@flags_of(SourceOptions, SelectionOptions, Settings, CompareOptions)
@with_logging
def compare(**given: Any) -> int:
    """Tell what is slower or broken under another build or flags.

    Checks each case on both sides, and times the two in pairs until the ratio is sure to about 2%,
    also on a busy machine. It needs no history.
    """
    from zoo_app.compare import compare as compare_builds
    from zoo_cli.terminal import Terminal, show_comparison

    return show_comparison(compare_builds(options_from(CompareOptions, given), Terminal()))
