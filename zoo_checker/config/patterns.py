"""How a name that a user writes stands for cases: a full id, its last part, or a glob."""

import difflib
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Generic, TypeVar

from zoo_checker.results import CaseId

Value = TypeVar("Value")


def last_part(case: CaseId) -> str:
    return case.rpartition("/")[2]


def is_glob(name: str) -> bool:
    return any(mark in name for mark in "*?[")


class ByName(Generic[Value]):
    """Values under names, as in a configuration, looked up by case."""

    def __init__(self, values: Mapping[str, Value] | None = None) -> None:
        self.values = dict(values or {})
        self._globs = [name for name in self.values if is_glob(name)]

    def names_for(self, case: CaseId) -> list[str]:
        """From the weakest to the strongest: globs as written, the last part, the full id."""
        exact = dict.fromkeys(name for name in (last_part(case), case) if name in self.values)
        globs = [
            glob
            for glob in self._globs
            if glob not in exact and (fnmatchcase(case, glob) or fnmatchcase(last_part(case), glob))
        ]
        return [*globs, *exact]

    def all_for(self, case: CaseId) -> list[Value]:
        return [self.values[name] for name in self.names_for(case)]

    def unmatched(self, cases: Iterable[CaseId]) -> list[str]:
        if not self.values:
            return []
        matched = {name for case in cases for name in self.names_for(case)}
        return [name for name in self.values if name not in matched]


def unknown_key(key: str, known: Iterable[str]) -> str:
    known = sorted(known)
    if close := difflib.get_close_matches(key.lower().replace("-", "_"), known, n=1):
        return f"unknown key {key!r}; did you mean {close[0]!r}?"
    return f"unknown key {key!r}; the keys here are {', '.join(known)}"
