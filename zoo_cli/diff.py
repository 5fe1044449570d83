"""`diff`: two runs compared, from history alone."""

from pathlib import Path

import click

from zoo_cli import options


@click.command()
@click.argument("first", metavar="[A]", required=False)
@click.argument("second", metavar="[B]", required=False)
@click.option(
    "--name",
    metavar="NAME",
    help="The configuration. Default: the one that has A and B, or that ran last.",
)
@click.option("--json", "json_file", type=options.OUTPUT_FILE, help="Also write the diff there.")
@options.history_folder
@options.with_logging
def diff(
    *,
    first: str | None,
    second: str | None,
    name: str | None,
    json_file: Path | None,
    historydir: Path,
) -> int:
    """Show what changed from run A to run B.

    Each is a run's id or its start, a run's file, an IREE version or commit, or a
    configuration's name for its latest run. B defaults to the latest run of A's configuration,
    and A to the run before that. `status` compares with the previous build instead.
    """
    from report.exports.diff_json import encode_diff
    from report.exports.terminal_diff import diff_lines
    from report.files import write_output
    from report.history.comparison import compare_runs
    from report.history.store import History
    from zoo_cli.console import complain_about, show

    history = History(historydir)
    try:
        comparison = compare_runs(history, first, second, name)
        if json_file:
            write_output(json_file, encode_diff(comparison))
        show(diff_lines(comparison, in_full=True))
    finally:
        unreadable = complain_about(history)
    return 2 if unreadable else 0
