"""Options that several commands share, and the kinds of value that options take."""

import math
import re
import shlex
from pathlib import Path

import click

FOLDER = click.Path(file_okay=False, path_type=Path)
OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)
_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*(?:([KMGT])i?)?B?", re.IGNORECASE)
_MIN_MEMORY_LIMIT = 1 << 20


def words(text: str) -> list[str]:
    return shlex.split(text)


def size(text: str) -> int:
    found = _SIZE.fullmatch(text.strip())
    if not found:
        raise ValueError(f"{text!r} is not a size such as 512M or 4G")
    count = int(float(found[1]) * 1024 ** " KMGT".index((found[2] or " ").upper()))
    if count < _MIN_MEMORY_LIMIT:
        raise ValueError(f"{text!r} is only {count} bytes; give a unit, as in 512M or 4G")
    return count


def tolerance(text: str) -> float:
    if not 0 <= _number(text) < math.inf:
        raise ValueError(f"{text!r} is not a finite number of 0 or more")
    return float(text)


def seconds(text: str) -> float:
    if not 0 < _number(text) < math.inf:
        raise ValueError(f"{text!r} is not a positive number of seconds")
    return float(text)


def dimension(text: str) -> tuple[str, int]:
    name, _, count = (part.strip() for part in text.rpartition("="))
    if not name or not count.isdecimal() or int(count) < 1:
        raise ValueError(f"{text!r} is not NAME=SIZE with a size of 1 or more, as in batch=4")
    return name, int(count)


def mirror(text: str) -> str:
    if not re.match(r"https?://[^/]", text):
        raise ValueError(f"{text!r} is not an http:// or https:// URL")
    return text


def page_name(text: str) -> str:
    if "/" in text or not text.strip("."):
        raise ValueError(f"{text!r} is not a plain file name; -r chooses the folder")
    return text


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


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
