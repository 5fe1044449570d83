"""Builds typed options from a command's flags, from Python's keywords, or from a recorded run."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import msgspec

from zoo_app.options import CaseOptions
from zoo_checker.config.declaring import Option, options_of
from zoo_checker.config.patterns import unknown_key
from zoo_checker.config.settings import Settings
from zoo_checker.config.value_types import SWITCH
from zoo_checker.errors import UsageError

Options = TypeVar("Options")


def keys_of(kind: type) -> dict[str, Option]:
    """Returns every option that this kind of options takes, by key."""
    return options_of(kind, Settings) if issubclass(kind, CaseOptions) else options_of(kind)


def make_options(kind: type[Options], parsed: Mapping[str, Any]) -> Options:
    """Builds options from values that have been read already, by key."""
    declared = keys_of(kind)
    given = {key: value for key, value in parsed.items() if value != declared[key].type.unset}
    if issubclass(kind, CaseOptions):
        given["settings"] = {key: given.pop(key) for key in options_of(Settings) if key in given}
    return kind(**given)


def read_options(kind: type[Options], keywords: Mapping[str, object]) -> Options:
    """Builds options from Python's values, which may take any form that they can in TOML."""
    declared, parsed = keys_of(kind), {}
    for key, value in keywords.items():
        if key not in declared:
            raise UsageError(unknown_key(key, declared))
        try:
            if value is not None:
                parsed[key] = declared[key].type.read(msgspec.to_builtins(value, enc_hook=_plain))
        except ValueError as error:
            raise UsageError(f"{key}: {error}") from None
    return make_options(kind, parsed)


def parse_flags(kind: type, words: Sequence[str]) -> dict[str, Any]:
    """Reads flags as a run records them: each a word, and its value the next."""
    by_flag = {flag: option for option in keys_of(kind).values() for flag in option.flags}
    found: dict[str, list[Any]] = defaultdict(list)
    rest = iter(words)
    for flag in rest:
        if flag not in by_flag:
            raise ValueError(f"{flag} is no flag of this command")
        declared = by_flag[flag]
        found[declared.key].append(declared.type is SWITCH or declared.type.parse(next(rest, "")))
    types = {key: keys_of(kind)[key].type for key in found}
    return {k: types[k].gather(v) if types[k].is_repeatable else v[-1] for k, v in found.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise ValueError(f"cannot take a value of type {type(value).__name__}")
