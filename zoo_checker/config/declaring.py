"""Declares an option once, as a field of a dataclass.

Its flag, TOML key, Python keyword and words in a repeat command all come from that field.
"""

from dataclasses import dataclass, field, fields, is_dataclass, replace
from enum import IntEnum
from typing import Any

from zoo_checker.config.value_types import Text

_OPTION = "option"


class Scope(IntEnum):
    """Where an option may be set. Each allows those before it too."""

    COMMAND = 1
    FILE = 2
    # In a configuration file, for single cases.
    CASE = 3


@dataclass(frozen=True)
class Option:
    # Its name in TOML and in Python.
    key: str
    # The first is the one that repeat commands use.
    flags: tuple[str, ...]
    type: Text
    help: str
    scope: Scope
    metavar: str | None
    default: Any
    # What the flag means without a value, if it may be given so.
    bare: str | None


def option(
    flags: str,
    value_type: Text,
    help: str,
    *,
    scope: Scope = Scope.COMMAND,
    metavar: str | None = None,
    default: Any = None,
    key: str = "",
    bare: str | None = None,
) -> Any:
    """Returns a dataclass field. The option's `key` is the field's name unless it is given."""
    default = value_type.unset if default is None else default
    declared = Option(key, tuple(flags.split()), value_type, help, scope, metavar, default, bare)
    if isinstance(default, dict):
        return field(default_factory=dict, metadata={_OPTION: declared})
    return field(default=default, metadata={_OPTION: declared})


def options_of(*groups: Any) -> dict[str, Option]:
    """Returns the options of these dataclasses by key, with those of the dataclasses in them."""
    found: dict[str, Option] = {}
    for member in (member for group in groups for member in fields(group)):
        if declared := member.metadata.get(_OPTION):
            key = declared.key or member.name
            found[key] = replace(declared, key=key)
        elif is_dataclass(member.default):
            found |= options_of(member.default)
    return found
