"""The types of value that an option can have: how each is read, merged and spelled.

A value comes as a flag's text, from a TOML file or from Python. A bad one raises ValueError.
"""

import shlex
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import msgspec

from zoo_checker.config import values


class Text:
    """One text, which `parse` may check or convert. Every other type overrides part of this."""

    # What msgspec holds a value from TOML or Python to, and the same in words.
    schema: Any = str
    wanted = "text in quotes"
    # The value of an option that was not given.
    unset: Any = None
    is_repeatable = False

    def __init__(self, parse: Callable[[str], Any] = str) -> None:
        self.parse = parse

    def read(self, value: object, folder: Path = Path()) -> Any:
        """Reads a value from TOML or Python. The paths of input files start from `folder`."""
        try:
            valid = msgspec.convert(value, self.schema)
        except msgspec.ValidationError:
            raise ValueError(self.complaint(value)) from None
        return self.convert(valid, folder)

    def complaint(self, value: object) -> str:
        return f"should be {self.wanted}, not {value!r}"

    def convert(self, valid: Any, folder: Path) -> Any:
        return self.parse(valid)

    def gather(self, parsed: Iterable[Any]) -> Any:
        """Makes one value of the occurrences of a repeatable flag."""
        return tuple(parsed)

    def merge(self, earlier: Any, later: Any) -> Any:
        """Combines what two layers say."""
        return later

    def spell(self, flag: str, value: Any) -> list[str]:
        """Returns the words that give this value on a command line."""
        return [flag, str(value)]


class Quantity(Text):
    """A number, or a text such as "2m". `parse` judges both."""

    schema = Any

    def convert(self, valid: Any, folder: Path) -> Any:
        return self.parse(str(valid))


class Switch(Text):
    schema, wanted, unset = bool, "true or false", False

    def convert(self, valid: Any, folder: Path) -> Any:
        return valid

    def spell(self, flag: str, value: Any) -> list[str]:
        return [flag]


class Count(Text):
    """A whole number. Only a flag is held to `most`, since stored files may exceed it."""

    def __init__(self, least: int = 0, most: int | None = None) -> None:
        super().__init__(self._counted)
        self.least, self.most = least, most
        self.schema = Annotated[int, msgspec.Meta(ge=least)]
        self.wanted = f"a whole number of {least} or more"

    def _counted(self, text: str | int) -> int:
        if not str(text).isdecimal() or int(text) < self.least:
            raise ValueError(self.complaint(text))
        return int(text)


class Choice(Text):
    def __init__(self, *choices: str) -> None:
        super().__init__(self._chosen)
        self.choices = choices

    def complaint(self, value: object) -> str:
        return f"{value!r} is not one of {', '.join(self.choices)}"

    def _chosen(self, text: str) -> str:
        if text not in self.choices:
            raise ValueError(self.complaint(text))
        return text


class Location(Text):
    """The path of a folder, of a file to read or of a file to write."""

    wanted = "a path"

    def __init__(self, *, is_folder: bool = False, must_exist: bool = False) -> None:
        super().__init__(Path)
        self.is_folder, self.must_exist = is_folder, must_exist


class Several(Text):
    """A list of another type. One value may stand for a list of one."""

    schema, wanted, unset, is_repeatable = (
        str | list[str],
        "text in quotes, or a list of such",
        (),
        True,
    )

    def __init__(self, item: Text) -> None:
        super().__init__(item.parse)
        self.item = item

    def convert(self, valid: Any, folder: Path) -> Any:
        return tuple(map(self.parse, [valid] if isinstance(valid, str) else valid))


class Words(Several):
    """Flags for a tool. A list is taken word for word, and one text is split as a shell would."""

    def __init__(self) -> None:
        super().__init__(Text(values.words))

    def convert(self, valid: Any, folder: Path) -> Any:
        return tuple(values.words(valid) if isinstance(valid, str) else valid)

    def gather(self, parsed: Iterable[Any]) -> Any:
        return tuple(word for words in parsed for word in words)

    def merge(self, earlier: Any, later: Any) -> Any:
        return (*earlier, *later)

    def spell(self, flag: str, value: Any) -> list[str]:
        return [flag, shlex.join(value)]


class Table(Text):
    """Anything under names."""

    schema, wanted = dict[str, Any], "a table"

    def convert(self, valid: Any, folder: Path) -> Any:
        return valid


class Pairs(Table):
    """Values under names: NAME=VALUE in a flag, a table in a file."""

    is_repeatable = True

    def __init__(self, parse_in: Callable[[str, Path], tuple[str, Any]]) -> None:
        super().__init__(lambda text: parse_in(text, Path()))
        self.unset = {}
        self._parse_in = parse_in

    def convert(self, valid: Any, folder: Path) -> Any:
        return dict(self._parse_in(f"{name}={value}", folder) for name, value in valid.items())

    def gather(self, parsed: Iterable[Any]) -> Any:
        return dict(parsed)

    def merge(self, earlier: Any, later: Any) -> Any:
        return earlier | later

    def spell(self, flag: str, value: Any) -> list[str]:
        return [word for name, one in value.items() for word in (flag, f"{name}={one}")]


TEXT, SWITCH, TABLE = Text(), Switch(), Table()
DURATION, LINK = Quantity(values.duration), Text(values.web_address)
FOLDER, INPUT_FILE, OUTPUT_FILE = Location(is_folder=True), Location(must_exist=True), Location()
