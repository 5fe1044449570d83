"""Reads our own kind of configuration file (docs/configurations.md)."""

import tomllib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from zoo_checker.config import values
from zoo_checker.config.configuration import PASSES, Configuration
from zoo_checker.config.patterns import ByName, unknown_key
from zoo_checker.config.settings import DTYPES, MODES
from zoo_checker.results import Cause, Expectation, Stage, Status

FORMAT = 1
EXPECTED_FAILURES = "expected_failures"
EXCEPTION_TO_A_GLOB = "passes"

Reader = Callable[[Any], Any]


def read_toml(text: str, path: Path) -> Configuration:
    """Raises ValueError for whatever is wrong with the text."""
    document = tomllib.loads(text)
    if (found := document.pop("format", FORMAT)) != FORMAT:
        raise ValueError(f"it is in format {found!r}, and this Zoo Runner reads format {FORMAT}")
    said = _table(document, _FILE_KEYS, "")
    cases = {
        name: _table(table, _CASE_KEYS, f"[cases.{name!r}] ")
        for name, table in said.pop("cases", {}).items()
    }
    for table in (said, *cases.values()):
        if "inputs" in table:
            table["inputs"] = _inputs(table["inputs"], path.parent)
    skips = {name: table.pop("skip") for name, table in cases.items() if "skip" in table}
    expectations = {
        name: _expectation(entry, f"[{EXPECTED_FAILURES}] {name!r}: ")
        for name, entry in said.pop(EXPECTED_FAILURES, {}).items()
    }
    return Configuration(
        path=path,
        sources=said.pop("sources", ()),
        mirrors=said.pop("mirrors", ()),
        include_int8=said.pop("include_int8", False),
        retries=said.pop("retries", None),
        benchmark=said.pop("benchmark", False),
        rotate=said.pop("rotate", None),
        strict=said.pop("strict", bool(expectations)),
        issues=said.pop("issues", {}),
        general={"name": path.stem, **said},
        by_case=ByName(cases),
        skips=ByName(skips),
        expectations=ByName(expectations),
    )


def _table(table: Any, readers: Mapping[str, Reader], where: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ValueError(f"{where}should be a table of keys, not {table!r}")
    read = {}
    for key, value in table.items():
        if key not in readers:
            raise ValueError(where + _misplaced(key, value, readers))
        try:
            read[key] = readers[key](value)
        except ValueError as error:
            raise ValueError(f"{where}{key}: {error}") from error
    return read


def _misplaced(key: str, value: object, readers: Mapping[str, Reader]) -> str:
    if readers is not _FILE_KEYS and key in _FILE_KEYS:
        return f"{key!r} is for the whole file: put it above the first table"
    message = unknown_key(key, readers)
    if readers is not _FILE_KEYS and isinstance(value, dict):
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


def _of_type(kind: type, called: str) -> Reader:
    def read(value: object) -> object:
        if type(value) is not kind:
            raise ValueError(f"should be {called}, not {value!r}")
        return value

    return read


def _one_of(*choices: str) -> Reader:
    def read(value: object) -> object:
        if value not in choices:
            raise ValueError(f"{value!r} is not one of {', '.join(choices)}")
        return value

    return read


_text = _of_type(str, "text in quotes")
_switch = _of_type(bool, "true or false")
_any_table = _of_type(dict, "a table")


def _texts(value: object) -> tuple[str, ...]:
    return tuple(map(_text, value if isinstance(value, list) else [value]))


def _flags(value: object) -> tuple[str, ...]:
    """A list is taken word for word; one text is split as a shell would."""
    return _texts(values.words(value) if isinstance(value, str) else value)


def _count(value: object, least: int = 0) -> int:
    if type(value) is not int or value < least:
        raise ValueError(f"should be a whole number of {least} or more, not {value!r}")
    return value


def _dimensions(value: object) -> dict[str, int]:
    return dict(values.dimension(f"{name}={size}") for name, size in _any_table(value).items())


def _inputs(table: dict[str, Any], folder: Path) -> dict[str, str]:
    try:
        return dict(values.given_input(f"{name}={value}", folder) for name, value in table.items())
    except ValueError as error:
        raise ValueError(f"inputs: {error}") from error


def _skip(value: object) -> str | None:
    if isinstance(value, bool):
        return "by the configuration" if value else None
    return _text(value) or "by the configuration"


def _link(value: object) -> str:
    return values.web_address(_text(value))


_SETTING_KEYS: dict[str, Reader] = {
    "compile_args": _flags,
    "run_args": _flags,
    "compile_only": _switch,
    "static": _switch,
    "dimensions": _dimensions,
    "inputs": _any_table,
    "rtol": lambda value: values.tolerance(str(value)),
    "atol": lambda value: values.tolerance(str(value)),
    "int_tolerance": _count,
    "timeout": lambda value: values.duration(str(value)),
    "memory_limit": lambda value: values.size(str(value)),
}
_CASE_KEYS = {**_SETTING_KEYS, "skip": _skip}
_FILE_KEYS: dict[str, Reader] = {
    **_SETTING_KEYS,
    "name": _text,
    "device": _text,
    "mode": _one_of(*MODES),
    "dtype": _one_of(*DTYPES),
    "tosa_reference": _switch,
    "sources": _texts,
    "mirrors": lambda value: tuple(map(_link, _texts(value))),
    "include_int8": _switch,
    "retries": _count,
    "benchmark": _switch,
    "rotate": partial(_count, least=1),
    "strict": _switch,
    "issues": lambda value: {name: _link(link) for name, link in _any_table(value).items()},
    "cases": _any_table,
    EXPECTED_FAILURES: _any_table,
}
_EXPECTATION_KEYS = {
    "stage": _one_of(*(stage for stage in Stage if stage is not Stage.FETCH)),
    "cause": _one_of(*Cause),
    "reason": _text,
    "issue": _link,
}
