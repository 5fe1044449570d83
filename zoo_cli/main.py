"""The command group. Commands import their machinery late, so that --help answers at once."""

import gc
import io
import os
import sys
import traceback
from difflib import get_close_matches

import click

from report.errors import ReportError
from zoo_checker.errors import SetupError, UsageError, lack_of_threads, os_error_words
from zoo_cli import ask
from zoo_cli.backfill import backfill
from zoo_cli.bisect import GIT_ABORT, bisect, is_for_git
from zoo_cli.blockers import blockers
from zoo_cli.branch import pull, push
from zoo_cli.check import check
from zoo_cli.compare import compare
from zoo_cli.console import lost_output
from zoo_cli.diff import diff
from zoo_cli.import_history import import_history
from zoo_cli.interrupts import Interrupted, raise_on_signals
from zoo_cli.merge import merge
from zoo_cli.options import without_short_equals
from zoo_cli.prune import prune
from zoo_cli.reduce import reduce
from zoo_cli.report import report
from zoo_cli.reproduce import reproduce

_OTHERS = (
    ask.status,
    ask.show,
    ask.causes,
    ask.runs,
    diff,
    compare,
    reproduce,
    reduce,
    blockers,
    bisect,
    backfill,
    report,
    merge,
    pull,
    push,
    import_history,
    prune,
)
COMMANDS = {command.name: command for command in (check, *_OTHERS)}
check.others = _OTHERS
TROUBLE = 2


def main() -> None:
    raise_on_signals()
    # Else a file of ours would get the number of a closed standard stream, which children replace.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)
    # The locale's encoding may lack letters of a user's or a compiler's text.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Else numpy's idle threads spin for 0.1 s as it loads, here and in every helper.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # Loading our libraries makes many objects and no garbage.
    gc.set_threshold(50_000)
    status = run(sys.argv[1:])
    # Else Python would search every module that we loaded for cycles, on its way out.
    gc.freeze()
    sys.exit(status)


def run(arguments: list[str]) -> int:
    """Runs a command line, prints any error, and returns the exit status."""
    try:
        status = _dispatch(arguments)
        if lost_output:
            raise ReportError(lost_output.pop())
    except Interrupted as interruption:
        status = interruption.exit_status
    except click.ClickException as error:
        error.show()
        status = TROUBLE
    except (SetupError, ReportError) as error:
        click.echo(f"Error: {error}", err=True)
        status = TROUBLE
    except OSError as error:
        click.echo(f"Error: {os_error_words(error)}", err=True)
        status = TROUBLE
    except Exception as error:  # noqa: BLE001 - Python's own status, 1, would read as a regression
        bug = f"{traceback.format_exc()}Error: this is a bug in Zoo Runner"
        click.echo(f"Error: {why}" if (why := lack_of_threads(error)) else bug, err=True)
        status = TROUBLE
    answers_git = arguments[:1] == [bisect.name] and is_for_git(arguments[1:])
    return GIT_ABORT if answers_git and status == TROUBLE else status


def _dispatch(arguments: list[str]) -> int:
    """Runs the command that the first word names, or else `check`."""
    named = bool(arguments) and arguments[0] in COMMANDS
    if not named and arguments and not arguments[0].startswith("-"):
        raise click.UsageError(_no_such_command(arguments[0]))
    name, typed = (arguments[0], arguments[1:]) if named else ("check", arguments)
    command, words = COMMANDS[name], without_short_equals(COMMANDS[name], typed)
    program = sys.argv[0].rpartition("/")[2] + (f" {name}" if named else "")
    # Not Command.main(), which turns a closed pipe into status 1.
    try:
        context = command.make_context(
            program, words, obj=typed, help_option_names=["-h", "--help"]
        )
    except click.exceptions.Exit as finished:
        return finished.exit_code
    with context:
        try:
            return int(command.invoke(context))
        except UsageError as error:
            raise click.UsageError(str(error), context) from error


def _no_such_command(word: str) -> str:
    if close := get_close_matches(word, [str(name) for name in COMMANDS], n=1):
        return f"there is no command {word!r}. Did you mean `{close[0]}`?"
    return (
        f"there is no command {word!r}. To check a file or a folder, give it to -s, and the name "
        "of a case to -m. --help lists the commands."
    )
