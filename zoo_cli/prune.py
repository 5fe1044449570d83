"""`prune`: a thinner history."""

from datetime import timedelta
from pathlib import Path

import click

from zoo_cli import options


@click.command()
@click.option(
    "--keep",
    type=click.IntRange(min=1),
    default=30,
    show_default=True,
    metavar="N",
    help="The newest runs of each series, which all stay.",
)
@click.option(
    "--every",
    type=click.IntRange(0, 36500),
    default=7,
    show_default=True,
    metavar="DAYS",
    help="Of the older runs, one stays for each such period. 0 keeps none.",
)
@click.option("--name", metavar="NAME", help="Only this series.")
@click.option("--run", "run_id", metavar="ID", help="Remove only this run, whatever rests on it.")
@click.option("--dry-run", is_flag=True, help="List what would go, and remove nothing.")
@options.history_folder
@options.with_logging
def prune(
    keep: int, every: int, name: str | None, dry_run: bool, historydir: Path, run_id: str | None
) -> int:
    """Thin old runs, and remove logs that no run refers to.

    A run also stays if a later one's standing, or an open regression, rests on it.
    """
    from report.errors import ReportError
    from report.history import pruning
    from report.history.store import History
    from report.wording import counted
    from zoo_cli.console import show

    history = History(historydir)
    if not history.folder.is_dir():
        raise ReportError(f"there is no history folder {history.folder}")
    if run_id:
        paths = pruning.remove_run(history, run_id, dry_run=dry_run)
        show(f"{'Would remove' if dry_run else 'Removed'} {path}." for path in paths)
        return 0
    policy = pruning.Policy(keep, timedelta(days=every) or None, name)
    pruned = pruning.prune(history, policy, dry_run=dry_run)
    show(map(str, pruned.runs if dry_run else ()))
    show(
        [
            f"{'Would remove' if dry_run else 'Removed'} {counted(len(pruned.runs), 'run')} and "
            f"{counted(len(pruned.logs), 'log')} ({pruned.size / 1e6:,.1f} MB). "
            f"Left: {counted(pruned.staying, 'run')}, {pruned.needed:,} as others need them."
        ]
    )
    return 0
