"""Values as people write them, on the command line and in files. Bad ones raise ValueError."""

import math
import re
import shlex
from pathlib import Path
from typing import Any

import pyjson5

_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*(?:([KMGT])i?)?B?", re.IGNORECASE)
_DURATION = re.compile(r"(?:(N)h)?(?:(N)m(?:in)?)?(?:(N)s?)?".replace("N", r"\d{1,9}(?:\.\d+)?"))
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


def ratio(text: str) -> float:
    if not 1 < _number(text) < math.inf:
        raise ValueError(f"{text!r} is not a ratio above 1, such as 1.05")
    return float(text)


def duration(text: str) -> float:
    """In seconds, from `90`, `45m` or `5h30m`."""
    found = _DURATION.fullmatch(text.replace(" ", ""))
    parts = zip(found.groups("0"), (3600, 60, 1), strict=True) if found else ()
    if total := sum(float(count) * unit for count, unit in parts):
        return total
    raise ValueError(f"{text!r} is not a time such as 90 (seconds), 45m or 5h30m")


def dimension(text: str) -> tuple[str, int]:
    name, _, count = (part.strip() for part in text.rpartition("="))
    if not name or not count.isdecimal() or int(count) < 1:
        raise ValueError(f"{text!r} is not NAME=SIZE with a size of 1 or more, as in batch=4")
    return name, int(count)


def numbers(text: str) -> Any:
    """Reads a number or a list, as in `3`, `true`, `0.5,1`, `1 2 3` or `[[1, 2], [3, 4]]`."""
    with_commas = re.sub(r"(?<=[\w.\]])\s+(?=[\w.\[+-])", ",", text.strip().lower())
    try:
        read = pyjson5.decode(f"[{with_commas}]".replace("nan", "NaN").replace("inf", "Infinity"))
    except pyjson5.Json5Exception:
        read = []
    if not read or re.search(r"[\"'{]|null", with_commas):
        raise ValueError(f"{text!r} is not a number, a list such as 0.5,1 or @FILE.npy")
    return read[0] if len(read) == 1 else read


def given_input(text: str, folder: Path = Path()) -> tuple[str, str]:
    """Splits NAME=VALUE. A file's path starts from `folder`."""
    name, _, value = (part.strip() for part in text.partition("="))
    if not name or not value:
        raise ValueError(f"{text!r} is not NAME=VALUE, as in scales=0.667,1,0.8 or ids=@ids.npy")
    if not value.startswith("@"):
        numbers(value)
        return name, value
    file = folder / Path(value[1:]).expanduser()
    if not file.is_file():
        raise ValueError(f"there is no file {file}")
    return name, f"@{file.absolute()}"


def version_or_folder(text: str) -> str:
    return str(Path(text).absolute()) if Path(text).is_dir() else text


def page_name(text: str) -> str:
    if "/" in text or not text.strip("."):
        raise ValueError(f"{text!r} is not a plain file name; -r chooses the folder")
    return text


def shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ValueError(f"{text!r} is not I/N with I from 1 to N, as in 2/8")
    return int(found[1]), int(found[2])


def web_address(text: str) -> str:
    if not re.fullmatch(r"https?://[^/\s]\S*", text):
        raise ValueError(f"{text!r} is not an http:// or https:// URL")
    return text


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
