"""`reproduce`: a folder that repeats a result."""

from typing import Any

import click

from zoo_app.options import ReproduceOptions
from zoo_checker.config.options import SourceOptions
from zoo_checker.config.settings import Settings
from zoo_cli.flags import flags_of, options_from
from zoo_cli.help import ByTopic
from zoo_cli.options import with_logging


@click.command(cls=ByTopic)
@click.argument("case")
@flags_of(SourceOptions, Settings, ReproduceOptions)
@with_logging
def reproduce(case: str, **given: Any) -> int:
    """Write a folder that repeats CASE with IREE's own tools.

    It holds the model, MLIR, data, a run.sh, and an issue.md that is ready to paste.
    """
    from zoo_app.reproduce import reproduce as write
    from zoo_cli.terminal import show_reproduction

    return show_reproduction(write(case, options_from(ReproduceOptions, given)))
