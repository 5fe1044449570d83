"""`pull` and `push`: the history folder and its git branch."""

from typing import TYPE_CHECKING, Any

import click

from zoo_cli import options

if TYPE_CHECKING:
    from report.history.branch import Branch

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
    options.logs,
)


@click.command()
@_branch_options
def pull(**given: Any) -> int:
    """Bring history in from its git branch."""
    from zoo_cli.console import show

    found = _branch(given).pull()
    name, folder = given["branch"], given["historydir"]
    show(
        [f"{folder} has all of the branch {name}." if found else f"There is no branch {name} yet."]
    )
    return 0


@click.command()
@_branch_options
def push(**given: Any) -> int:
    """Commit history to its git branch.

    What other jobs have pushed meanwhile is brought in first.
    """
    from report.wording import counted
    from zoo_cli.console import complain_about, show

    branch = _branch(given)
    show([f"Pushed {counted(branch.push(), 'changed file')} to {given['branch']}."])
    return 2 if complain_about(branch.history) else 0


def _branch(given: dict[str, Any]) -> "Branch":
    from report.history.branch import Branch
    from zoo_cli.console import start_logging

    start_logging(given["log_level"], given["log_to_file"])
    return Branch(given["historydir"], given["remote"], given["branch"])
