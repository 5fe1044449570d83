"""Reads our own kind of configuration file (docs/configurations.md)."""

import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from zoo_checker.config.configuration import PASSES, Configuration
from zoo_checker.config.declaring import Scope, options_of
from zoo_checker.config.options import RunOptions, SelectionOptions, SourceOptions
from zoo_checker.config.patterns import ByName, unknown_key
from zoo_checker.config.settings import Settings
from zoo_checker.config.value_types import LINK, SWITCH, TABLE, TEXT, Choice, Table, Text
from zoo_checker.results import Cause, Expectation, Stage, Status

FORMAT = 1
EXPECTED_FAILURES = "expected_failures"
EXCEPTION_TO_A_GLOB = "passes"


class _Skip(Text):
    schema, wanted = bool | str, "true, false or a reason in quotes"

    def convert(self, valid: Any, folder: Path) -> Any:
        if valid is False:
            return None
        return valid if isinstance(valid, str) and valid else "by the configuration"


class _Links(Table):
    def convert(self, valid: Any, folder: Path) -> Any:
        return {name: LINK.read(link) for name, link in valid.items()}


def _declared(scope: Scope) -> dict[str, Text]:
    declared = options_of(Settings, SourceOptions, SelectionOptions, RunOptions)
    return {key: option.type for key, option in declared.items() if option.scope >= scope}


_CASE_KEYS = {**_declared(Scope.CASE), "skip": _Skip()}
_FILE_KEYS = {
    **_declared(Scope.FILE),
    "include_int8": SWITCH,
    "strict": SWITCH,
    "issues": _Links(),
    "cases": TABLE,
    EXPECTED_FAILURES: TABLE,
}
_EXPECTATION_KEYS = {
    "stage": Choice(*(stage for stage in Stage if stage is not Stage.FETCH)),
    "cause": Choice(*Cause),
    "reason": TEXT,
    "issue": LINK,
}


def read_toml(text: str, path: Path) -> Configuration:
    """Parses a configuration. Raises ValueError for whatever is wrong with the text."""
    document = tomllib.loads(text)
    if (found := document.pop("format", FORMAT)) != FORMAT:
        raise ValueError(f"it is in format {found!r}, and this Zoo Runner reads format {FORMAT}")
    said = _table(document, _FILE_KEYS, "", path.parent)
    cases = {
        name: _table(table, _CASE_KEYS, f"[cases.{name!r}] ", path.parent)
        for name, table in said.pop("cases", {}).items()
    }
    skips = {name: table.pop("skip") for name, table in cases.items() if "skip" in table}
    expectations = {
        name: _expectation(entry, f"[{EXPECTED_FAILURES}] {name!r}: ")
        for name, entry in said.pop(EXPECTED_FAILURES, {}).items()
    }
    settings = {key: said.pop(key) for key in options_of(Settings) if key in said}
    return Configuration(
        path=path,
        general={"name": path.stem, **settings},
        by_case=ByName(cases),
        skips=ByName(skips),
        expectations=ByName(expectations),
        **{"strict": bool(expectations), **said},
    )


def _table(
    table: Any, types: Mapping[str, Text], where: str, folder: Path = Path()
) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ValueError(f"{where}should be a table of keys, not {table!r}")
    read = {}
    for key, value in table.items():
        if key not in types:
            raise ValueError(where + _misplaced(key, value, types))
        try:
            read[key] = types[key].read(value, folder)
        except ValueError as error:
            raise ValueError(f"{where}{key}: {error}") from error
    return read


def _misplaced(key: str, value: object, types: Mapping[str, Text]) -> str:
    if types is not _FILE_KEYS and key in _FILE_KEYS:
        return f"{key!r} is for the whole file: put it above the first table"
    message = unknown_key(key, types)
    if types is not _FILE_KEYS and isinstance(value, dict):
        message += " (a name with a dot needs quotes)"
    return message


def _expectation(entry: object, where: str) -> Expectation:
    if entry == EXCEPTION_TO_A_GLOB:
        return PASSES
    said = _table(entry, _EXPECTATION_KEYS, where) if isinstance(entry, dict) else {}
    if "stage" not in said or "cause" not in said:
        example = '{ stage = "compile", cause = "diagnostic" }'
        raise ValueError(f"{where}name a stage and a cause, as in {example}")
    stage = Stage(said.pop("stage"))
    cause = Cause(said.pop("cause"))
    if stage not in (Stage.RUN, Stage.VERIFY) if cause is Cause.MISMATCH else stage is Stage.VERIFY:
        raise ValueError(f"{where}a {cause} cannot be at {stage}: only a mismatch is at verify")
    return Expectation(status=Status.FAILED, stages=(stage,), cause=cause, **said)


# A released name.
Reader = Callable[[Any], Any]
