"""Chooses cases by what the user typed after `-m`."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from zoo_checker.errors import SetupError
from zoo_checker.results import CaseId
from zoo_checker.sources.case import Case


@dataclass(frozen=True)
class Chosen:
    cases: tuple[Case, ...]
    named_exactly: frozenset[CaseId]


def select(cases: Sequence[Case], values: Sequence[str], *, override_exclusions: bool) -> Chosen:
    """All cases if there are no values. A case named exactly is never excluded."""
    by_name: dict[str, set[CaseId]] = {}
    for case in cases:
        for name in (case.id, case.id.rpartition("/")[2]):
            by_name.setdefault(name, set()).add(case.id)

    exact: set[CaseId] = set()
    wanted = set() if values else {case.id for case in cases}
    for name in _names(values, by_name):
        if name in by_name:
            exact |= by_name[name]
        elif matches := [known for known in by_name if fnmatchcase(known, name)]:
            wanted.update(*(by_name[known] for known in matches))
        else:
            raise SetupError(_unknown(name, list(by_name)))
    chosen = tuple(
        replace(case, exclusion=None) if override_exclusions or case.id in exact else case
        for case in cases
        if case.id in wanted or case.id in exact
    )
    return Chosen(chosen, frozenset(exact))


def _names(values: Sequence[str], known: dict[str, set[CaseId]]) -> list[str]:
    names: list[str] = []
    for value in values:
        # A file's name may itself hold a space or a comma.
        names += [value] if value in known else re.findall(r"[^\s,]+", value)
    if values and not names:
        raise SetupError("-m was given no name")
    return names


def _unknown(name: str, known: list[str]) -> str:
    alike = [other for other in known if ("/" in other) == ("/" in name)]
    close = difflib.get_close_matches(name, alike, n=5)
    close += [other for other in alike if name.lower() in other.lower() and other not in close]
    if close:
        return f"no case is called {name!r}. Close matches: {', '.join(close[:5])}"
    return f"no case is called {name!r} in the sources given; -s chooses them and -p lists cases"
