"""Helpers for text in the terminal."""

from collections.abc import Iterable, Iterator, Sequence

# Up to this many, each case is shown.
FEW = 25


def indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"  {line}" for line in lines)


def more(items: Sequence[object], shown: int, where: str = "") -> list[str]:
    """Returns a line that counts the items after the first `shown`, if there are any."""
    left = len(items) - shown
    return [f"and {left:,} more{f'; {where}' if where else ''}"] if left > 0 else []


def columns(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
