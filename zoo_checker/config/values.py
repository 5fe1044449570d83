"""Values as people write them, on the command line and in files. Bad ones raise ValueError."""

import math
import re
import shlex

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


def web_address(text: str) -> str:
    if not re.fullmatch(r"https?://[^/\s]\S*", text):
        raise ValueError(f"{text!r} is not an http:// or https:// URL")
    return text


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
