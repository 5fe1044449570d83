"""`report`: the site, from history alone."""

from pathlib import Path

import click

from zoo_cli import options


@click.command()
@options.history_folder
@options.site
@options.with_logging
def report(
    *,
    historydir: Path,
    reportdir: Path,
    alias: str | None,
    site_url: str | None = None,
) -> int:
    """Render the site from history, without checking anything."""
    from report.errors import ReportError
    from report.history.store import History
    from report.site.render import render_site
    from zoo_cli.console import complain_about, show

    if not historydir.is_dir():
        # A mistyped folder must not replace a published site with an empty one.
        raise ReportError(f"there is no history folder {historydir}")
    history = History(historydir)
    show([f"Site: {render_site(history, reportdir, alias, site_url)}"])
    return 2 if complain_about(history) else 0
