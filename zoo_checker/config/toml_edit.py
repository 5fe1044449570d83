"""Sets and removes the entries of one table in a TOML text, and leaves all other lines alone.

By whole statements, since round-trip libraries take a comment for part of the table above it.
"""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

Entry = str | dict[str, str]


@dataclass(frozen=True)
class _Statement:
    text: str
    # The table that it is in or opens, and the keys that it is about; none for a comment.
    table: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()

    @property
    def comment(self) -> str:
        """The one at its end."""
        marks = re.finditer(r"[ \t]*#", self.text)
        start = next((m.start() for m in marks if _parsed(self.text[: m.start()])), len(self.text))
        return self.text[start:].rstrip()


def with_entries(text: str, table: str, changes: Mapping[str, Entry | None]) -> str:
    """None removes an entry. A new one goes after the last that sorts before it."""
    statements = list(_statements(text))
    if not any(s.table == s.keys == (table,) for s in statements):
        # With no heading, it may be written inline; its entries then move under one.
        inline = [s for s in statements if not s.table and s.keys[:1] == (table,)]
        written = tomllib.loads("".join(s.text for s in inline)).get(table, {})
        changes = {**written, **changes}
        statements = [s for s in statements if s not in inline]
        statements += [_Statement("\n"), _Statement(f"[{table}]\n", (table,), (table,))]

    for name, entry in changes.items():
        keys = (table, name)
        own = [n for n, s in enumerate(statements) if s.keys[:2] == keys]
        if entry is not None:
            comments = "".join(statements[n].comment for n in own)
            line = _Statement(f"{_quoted(name)} = {_spelled(entry)}{comments}\n", (table,), keys)
            if own and statements[own[0]].table == (table,):
                statements[own.pop(0)] = line
            else:
                earlier = (
                    n for n, s in enumerate(statements) if s.table == (table,) <= s.keys < keys
                )
                place = max(earlier) + 1
                statements.insert(place, line)
                own = [n + (n >= place) for n in own]
        for n in reversed(own):
            del statements[n]
    return "".join(statement.text for statement in statements)


def with_top_line(text: str, line: str) -> str:
    """Before the first key or table, below any comment that heads the file."""
    statements = [statement.text for statement in _statements(text)]
    first = next((n for n, text in enumerate(statements) if not text.startswith("#")), 0)
    return "".join([*statements[:first], f"{line}\n", *statements[first:]])


def _statements(text: str) -> Iterator[_Statement]:
    table: tuple[str, ...] = ()
    pending = ""
    for line in text.removesuffix("\n").split("\n"):
        pending += f"{line}\n"
        if (parsed := _parsed(pending)) is not None:
            keys = _keys(parsed)
            if pending.lstrip().startswith("["):
                table, keys = keys, ()
            yield _Statement(pending, table, (*table, *keys) if parsed else ())
            pending = ""


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None


def _keys(value: object) -> tuple[str, ...]:
    if not isinstance(value, dict) or len(value) != 1:
        return ()
    ((key, inner),) = value.items()
    return (key, *_keys(inner))


def _spelled(entry: Entry) -> str:
    if isinstance(entry, str):
        return _quoted(entry)
    return f"{{ {', '.join(f'{key} = {_quoted(value)}' for key, value in entry.items())} }}"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
