"""Options that several commands share."""

import re
from collections.abc import Callable, Container, Sequence
from pathlib import Path
from typing import Any

import click

FOLDER = click.Path(file_okay=False, path_type=Path)
INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def page_name(text: str) -> str:
    if "/" in text or not text.strip("."):
        raise ValueError(f"{text!r} is not a plain file name; -r chooses the folder")
    return text


def shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ValueError(f"{text!r} is not I/N with I from 1 to N, as in 2/8")
    return int(found[1]), int(found[2])


history_folder = click.option(
    "-q", "--historydir", type=FOLDER, default="history", show_default=True, help="History folder."
)
site_folder = click.option(
    "-r", "--reportdir", type=FOLDER, default="public", show_default=True, help="Site folder."
)
first_page_alias = click.option(
    "-H",
    "--Html",
    "alias",
    type=page_name,
    is_flag=False,
    flag_value="modelzoo.html",
    metavar="[NAME]",
    help="Also write the site's first page as NAME (default modelzoo.html).",
)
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
site = together(site_folder, first_page_alias)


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
