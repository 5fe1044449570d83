"""`status`, `show`, `causes` and `runs`: the site's pages in the terminal."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from zoo_app.options import AskOptions
from zoo_cli.flags import flags_of, options_from, together
from zoo_cli.options import with_logging

if TYPE_CHECKING:
    from report.history.store import History

Part = TypeVar("Part")

_asking = together(flags_of(AskOptions), with_logging)


@click.command()
@_asking
def status(**given: Any) -> int:
    """Show what the newest build broke or fixed.

    For each configuration, all runs of its newest build are compared with the previous build.
    """
    from report.exports.terminal_status import status_lines
    from report.exports.views_json import status_document
    from zoo_app import ask

    return _answer(given, ask.status, status_lines, status_document)


@click.command()
@click.argument("case")
@_asking
def show(case: str, **given: Any) -> int:
    """Show why CASE fails, since when, and how to repeat it."""
    from functools import partial

    from report.exports.terminal_case import case_lines
    from report.exports.views_json import case_document
    from zoo_app import ask

    return _answer(given, partial(ask.show, typed=case), case_lines, case_document)


@click.command()
@_asking
def causes(**given: Any) -> int:
    """Rank the causes of failure by the cases that they block."""
    from report.exports.terminal_status import cause_lines
    from report.exports.views_json import causes_document
    from zoo_app import ask

    return _answer(given, ask.series_in, cause_lines, causes_document)


@click.command()
@_asking
def runs(**given: Any) -> int:
    """List the recorded runs, the newest compiler first."""
    from report.exports.terminal_status import runs_lines
    from report.exports.views_json import runs_document
    from zoo_app import ask

    return _answer(given, ask.series_in, runs_lines, runs_document)


def _answer(
    given: dict[str, Any],
    find: Callable[["History", str | None], Sequence[Part]],
    lines_of: Callable[[Part], Iterable[str]],
    document_of: Callable[[Part], object],
) -> int:
    """Prints a part for each configuration, and returns the exit status."""
    from report.exports.diff_json import encode_json
    from report.files import write_output
    from report.history.store import History
    from zoo_cli import console

    options = options_from(AskOptions, given)
    history = History(options.history)
    try:
        parts = find(history, options.name)
        if options.json:
            document = {"configurations": list(map(document_of, parts))}
            write_output(options.json, encode_json(document))
        for position, part in enumerate(parts):
            console.show([""] if position else [])
            console.show(lines_of(part))
    finally:
        unreadable = console.complain_about(history)
    return 2 if unreadable else 0
