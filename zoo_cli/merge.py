"""`merge`: one recorded run from its shards."""

from pathlib import Path
from typing import Any

import click

from zoo_cli import options, output_options


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=Path)
@output_options.results
@options.logs
def merge(files: tuple[Path, ...], **given: Any) -> int:
    """Record the shards' --json files as one run.

    The cases of a shard that is missing or damaged are unchecked, and the exit status is 2.
    """
    from report.errors import ReportError
    from report.exports.terminal import Repeating
    from report.history import merging
    from report.history.formats import read_with_texts
    from zoo_cli.console import start_logging
    from zoo_cli.interrupts import noting_signals
    from zoo_cli.reporter import Reporter

    start_logging(given["log_level"], given["log_to_file"])
    reporter = Reporter(output_options.outputs_from(given))
    shards = {}
    for path in files:
        with reporter.noting_trouble():
            shards[path] = read_with_texts(path)
    if not shards:
        raise ReportError(f"there is no shard to merge: {reporter.troubles[0]}")
    texts = {name: text for shard in shards.values() for name, text in shard.texts.items()}
    recorded = reporter.history.files() if reporter.outputs.record else []
    run = merging.merge(shards, (stored.header for stored in recorded))
    with noting_signals() as signals:
        reporter.keep(run, texts.__getitem__)
    reporter.judge(run, Repeating(texts.__getitem__))
    return reporter.conclude(next(iter(signals), None))
