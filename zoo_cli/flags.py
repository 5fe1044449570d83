"""Makes click's flags from declared options, and typed options from what the flags were given."""

import keyword
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

from zoo_app.parsing import Options, keys_of, make_options
from zoo_checker.config.declaring import Option, options_of
from zoo_checker.config.value_types import Choice, Count, Location, Several, Switch, Text

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def flags_of(*groups: type, only: str | None = None) -> Decorator:
    """Gives a command a flag for each option of these dataclasses, or for the one called `only`."""
    declared = options_of(*groups).values()
    return together(*(_flag(option) for option in declared if only in (None, option.key)))


def options_from(kind: type[Options], given: Mapping[str, Any]) -> Options:
    """Builds typed options from click's parameters. A flag that the command lacks is unset."""
    parsed = {}
    for key, option in keys_of(kind).items():
        if (value := given.get(_parameter(option))) is not None:
            parsed[key] = option.type.gather(value) if option.type.is_repeatable else value
    return make_options(kind, parsed)


def _parameter(option: Option) -> str:
    """Returns click's own name for the flag, if Python can use it."""
    name = next(flag for flag in option.flags if flag.startswith("--"))[2:].replace("-", "_")
    return name if name.islower() and not keyword.iskeyword(name) else option.key


def _flag(option: Option) -> Decorator:
    traits: dict[str, Any] = {"is_flag": True}
    if not isinstance(option.type, Switch):
        traits = {"type": _click_type(option.type), "multiple": option.type.is_repeatable}
    if option.bare:
        traits |= {"is_flag": False, "flag_value": option.bare}
    if isinstance(option.default, Path):
        traits |= {"default": str(option.default), "show_default": True}
    names = (*option.flags, _parameter(option))
    return click.option(*names, help=option.help, metavar=option.metavar, **traits)


def _click_type(value_type: Text) -> Any:
    match value_type:
        case Several():
            return _click_type(value_type.item)
        case Choice():
            return click.Choice(value_type.choices)
        case Count():
            return click.IntRange(value_type.least, value_type.most)
        case Location(is_folder=is_folder, must_exist=exists):
            return click.Path(
                exists=exists, file_okay=not is_folder, dir_okay=is_folder, path_type=Path
            )
    return value_type.parse
