"""Edits one list or table at the top of a JSON5 text, and leaves the rest as it is written."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import pyjson5

_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?\*/)|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\w$.+-]+|\S""",
    re.DOTALL,
)
_INDENT = "  "


@dataclass
class Line:
    """An entry of a list, or with a `value` of a table; or, with no `name`, a comment alone."""

    name: str | None = None
    value: str | None = None
    comment: str = ""
    # As it was spelled, for as long as it is not changed.
    written: str | None = None
    after_a_gap: bool = False

    def spelled(self) -> str:
        parts = (self.name,) if self.value is None else (self.name, self.value)
        return self.written or ": ".join(json.dumps(part, ensure_ascii=False) for part in parts)


@dataclass
class Section:
    """The entries under `key`, all of them text. The whole must be valid JSON5."""

    text: str
    key: str
    lines: list[Line] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._tokens = _tokens_under(self.text, self.key)
        self.lines = list(self._read())
        self._original = repr(self.lines)

    def put(self, name: str, value: str | None = None, comment: str = "") -> None:
        """A new entry goes where it sorts, above the comments of the one after it."""
        present = [line for line in self.lines if line.name == name]
        for line in present:
            line.value, line.written = value, None
        if not present:
            earlier = [n for n, line in enumerate(self.lines) if line.name and line.name < name]
            heading = next((n for n, line in enumerate(self.lines) if line.name), len(self.lines))
            self.lines.insert(earlier[-1] + 1 if earlier else heading, Line(name, value, comment))

    def whole_text(self) -> str:
        if repr(self.lines) == self._original:
            return self.text
        if not self._tokens:
            return self._added_at_the_end()
        opening, closing = self._tokens[0], self._tokens[-1]
        key_line = self.text[self.text.rfind("\n", 0, opening.start()) + 1 :]
        indent = key_line[: len(key_line) - len(key_line.lstrip())]
        code = [token[0] for token in self._tokens if not token["comment"]]
        body = self._body(indent, trailing_comma=code[-2] == ",")
        return self.text[: opening.end()] + body + self.text[closing.start() :]

    def _body(self, indent: str, trailing_comma: bool) -> str:
        last = next((line for line in reversed(self.lines) if line.name is not None), None)
        body = ""
        for line in self.lines:
            comma = "," if trailing_comma or line is not last else ""
            entry = "" if line.name is None else line.spelled() + comma
            words = f"{entry} {line.comment}".strip()
            body += "\n" * (1 + line.after_a_gap) + (indent * 2 or _INDENT) + words
        return f"{body}\n{indent}" if body else ""

    def _added_at_the_end(self) -> str:
        *_, last, closing = (token for token in _TOKEN.finditer(self.text) if not token["comment"])
        comma = "" if last[0] in ",{" else ","
        between = self.text[last.end() : closing.start()].rstrip()
        section = f'\n{_INDENT}"{self.key}": [{self._body(_INDENT, trailing_comma=False)}]\n'
        return self.text[: last.end()] + comma + between + section + self.text[closing.start() :]

    def _read(self) -> Iterator[Line]:
        line = None
        code = [token for token in self._tokens if not token["comment"]]
        after_colon = {b.start() for a, b in pairwise(code) if a[0] == ":"}
        for previous, token in pairwise(self._tokens[:-1]):
            breaks = self.text.count("\n", previous.end(), token.start())
            if token["comment"] and line and not breaks:
                line.comment = f"{line.comment} {token[0]}".strip()
            elif token["comment"]:
                yield Line(comment=token[0], after_a_gap=breaks > 1)
            elif token.start() in after_colon and line:
                line.value, line.written = _decoded(token[0]), f"{line.written}: {token[0]}"
            elif token[0] not in ",:":
                line = Line(_decoded(token[0]), written=token[0], after_a_gap=breaks > 1)
                yield line


def _decoded(token: str) -> str:
    return str(pyjson5.decode(token)) if token[0] in "\"'" else token


def _tokens_under(text: str, key: str) -> list[re.Match[str]]:
    """From the opening bracket to the closing one. None of them if the key is absent."""
    depth, latest_key = 0, None
    found: list[re.Match[str]] = []
    for token in _TOKEN.finditer(text):
        depth += token[0] in ("[", "{")
        if depth == 1 and not token["comment"] and token[0] not in ":,{}":
            latest_key = _decoded(token[0])
        elif depth > 1 and latest_key == key:
            found.append(token)
        depth -= token[0] in ("]", "}")
    return found
