"""The flags that only the command line has, and its spelling of short ones."""

import re
from collections.abc import Callable, Container, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import click

from zoo_app.options import HistoryOptions, SiteOptions
from zoo_checker.config.values import page_name as page_name
from zoo_checker.config.values import shard as shard
from zoo_cli.flags import Decorator as Decorator
from zoo_cli.flags import flags_of
from zoo_cli.flags import together as together

FOLDER = click.Path(file_okay=False, path_type=Path)
INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)

history_folder = flags_of(HistoryOptions)
site = flags_of(SiteOptions)
log_level = click.option(
    "-l",
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error", "critical"], case_sensitive=False),
    default="info",
    metavar="LEVEL",
    help="debug, info (the default), warning, error or critical. Logs go to stderr.",
)
log_file = click.option(
    "--log-to-file",
    type=OUTPUT_FILE,
    is_flag=False,
    flag_value="zoo_runner.log",
    metavar="[FILE]",
    help="Also append the log to FILE (default zoo_runner.log).",
)
logs = together(log_level, log_file)


def with_logging(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a command the flags for its log, and starts the log before it runs."""

    @wraps(command)
    def logged(*arguments: Any, log_level: str, log_to_file: Path | None, **given: Any) -> Any:
        from zoo_cli.console import start_logging

        start_logging(log_level, log_to_file)
        return command(*arguments, **given)

    return logs(logged)


def without_short_equals(command: click.Command, arguments: Sequence[str]) -> list[str]:
    """Rewrites `-x=value` as `--long=value`: click would keep the `=` in the value."""
    options = [option for option in command.params if isinstance(option, click.Option)]
    valued = {name: option for option in options if not option.is_flag for name in option.opts}
    words: list[str] = []
    is_value = False
    for position, word in enumerate(arguments):
        if word == "--" and not is_value:
            return [*words, *arguments[position:]]
        switches, name, rest = _split_short(word, valued)
        if is_value or name not in valued:
            words.append(word)
            is_value = False
        elif rest.startswith("="):
            # By its long name, which takes any value, even where the value is optional.
            words += [*switches, f"{max(valued[name].opts, key=len)}{rest}"]
        else:
            words.append(word)
            is_value = not rest and not isinstance(valued[name].flag_value, str)
    return words


def _split_short(word: str, valued: Container[str]) -> tuple[list[str], str, str]:
    """Splits `-kj=2` into `["-k"]`, `"-j"` and `"=2"`. A long option stays whole."""
    letters = re.match(r"-([A-Za-z]+)", word)
    for position, letter in enumerate(letters[1] if letters else "", start=1):
        if f"-{letter}" in valued:
            return [word[:position]] if position > 1 else [], f"-{letter}", word[position + 1 :]
    return [], word, ""


# Released names.
site_folder = flags_of(SiteOptions, only="site")
first_page_alias = flags_of(SiteOptions, only="alias")
