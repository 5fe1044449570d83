"""`pull` and `push`: the history folder and its git branch."""

from pathlib import Path

import click

from zoo_checker.errors import require_git
from zoo_cli import options

_branch_options = options.together(
    click.option(
        "--remote",
        default="origin",
        show_default=True,
        metavar="NAME_OR_URL",
        help="A remote of the repository here, a URL or a path.",
    ),
    click.option("--branch", default="history", show_default=True, metavar="NAME"),
    options.history_folder,
    options.with_logging,
)


@click.command()
@_branch_options
def pull(remote: str, branch: str, historydir: Path) -> int:
    """Bring history in from its git branch."""
    require_git("pull")
    from report.history.branch import Branch
    from zoo_cli.console import show

    if Branch(historydir, remote, branch).pull():
        show([f"{historydir} has all of the branch {branch}."])
    else:
        show([f"There is no branch {branch} yet."])
    return 0


@click.command()
@_branch_options
def push(remote: str, branch: str, historydir: Path) -> int:
    """Commit history to its git branch.

    What other jobs have pushed meanwhile is brought in first.
    """
    require_git("push")
    from report.history.branch import Branch
    from report.wording import counted
    from zoo_cli.console import complain_about, show

    target = Branch(historydir, remote, branch)
    show([f"Pushed {counted(target.push(), 'changed file')} to {branch}."])
    return 2 if complain_about(target.history) else 0
