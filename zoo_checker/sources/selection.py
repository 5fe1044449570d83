"""Chooses cases: by the names that the user gave, less those to skip, and one shard of them."""

import difflib
import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from zoo_checker.config.configuration import Configuration
from zoo_checker.config.files import read_typed_file
from zoo_checker.config.iree_file import case_name
from zoo_checker.config.patterns import last_part
from zoo_checker.errors import SetupError
from zoo_checker.results import CaseId, Reason, text_id
from zoo_checker.sources.case import Case, Exclusion
from zoo_checker.sources.files import stem

logger = logging.getLogger(__name__)

_COMMENT = re.compile(r"(^|[\s,;])(#|//).*")
_BULLET = re.compile(r"^([-*•]|\d+[.)])\s+(?=\S)")
_WORD = re.compile(r"""["'`“‘](.+?)["'`”’]|([^\s,;]+)""")  # noqa: RUF001


class UnknownName(SetupError):
    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


@dataclass(frozen=True)
class CaseFilter:
    models: Sequence[str] = ()
    tags: Sequence[str] = ()
    tests_files: Sequence[Path] = ()
    skip_files: Sequence[Path] = ()
    override_exclusions: bool = False
    # From --rerun: exactly these, as far as they are still there.
    again: frozenset[CaseId] | None = None


@dataclass(frozen=True)
class Chosen:
    cases: tuple[Case, ...]
    named_exactly: frozenset[CaseId]

    @property
    def digest(self) -> str:
        return text_id(repr(sorted((case.id, bool(case.exclusion)) for case in self.cases)))


def select(cases: Sequence[Case], wishes: CaseFilter, config: Configuration) -> Chosen:
    """All cases if none is named. Only a skip file keeps out a case that is named exactly."""
    index = _Index(cases)
    wanted, exact = _wanted(index, wishes)
    if wishes.tags:
        wanted &= _tagged(cases, wishes.tags)
        if not wanted:
            raise SetupError("none of the cases that were named has such a tag")
    skipped = _skipped_by_files(index, wishes.skip_files)

    def exclusion(case: Case) -> Exclusion | None:
        if case.id in skipped:
            return Exclusion(Reason.LISTED, skipped[case.id])
        if case.id in exact or config.asks_for(case.id):
            return None
        if why := config.skip_for(case.id):
            return Exclusion(Reason.LISTED, why)
        is_int8 = case.exclusion and case.exclusion.reason is Reason.INT8
        is_asked_for = wishes.override_exclusions or (is_int8 and config.include_int8)
        return None if is_asked_for else case.exclusion

    def settled(case: Case) -> Case:
        return case if (why := exclusion(case)) == case.exclusion else replace(case, exclusion=why)

    chosen = tuple(settled(case) for case in cases if case.id in wanted)
    return Chosen(chosen, frozenset(exact & wanted))


def matching(cases: Sequence[Case], name: str) -> set[CaseId]:
    """The cases that a name or a glob stands for."""
    index = _Index(cases)
    return index.exactly(name) or index.by_glob(name)


def shard_of(cases: Sequence[Case], index: int, count: int) -> list[Case]:
    """Dealt like cards. Neighbours by id are alike, so the slow ones spread over all shards."""
    return sorted(cases, key=lambda case: (bool(case.exclusion), case.id))[index - 1 :: count]


class _Index:
    def __init__(self, cases: Sequence[Case]) -> None:
        self.ids = [case.id for case in cases]

    @cached_property
    def _by_name(self) -> dict[str, list[CaseId]]:
        found = defaultdict(list)
        for case in self.ids:
            for name in (case, last_part(case)):
                found[name].append(case)
        return dict(found)

    def words(self, text: str, *, from_file: bool) -> list[str]:
        # A name may itself hold a space, a comma or a hash.
        if text in self._by_name:
            return [text]
        if from_file:
            text = _BULLET.sub("", _COMMENT.sub("", text)).strip()
        if text in self._by_name:
            return [text]
        return [quoted or plain for quoted, plain in _WORD.findall(text)]

    def exactly(self, name: str) -> set[CaseId]:
        """Also by its file's name, or as iree-test-suites calls it."""
        if name in self._by_name:
            return set(self._by_name[name])
        forms = [name.removesuffix(Path(name).name) + stem(Path(name))]
        if name.startswith("onnx/node/") or "::" in name:
            forms.append(case_name(name))
        return set(next((self._by_name[form] for form in forms if form in self._by_name), ()))

    def by_glob(self, glob: str) -> set[CaseId]:
        names = (name for name in self._by_name if fnmatchcase(name, glob))
        return {case for name in names for case in self._by_name[name]}

    def unknown(self, name: str) -> str:
        alike = [other for other in self._by_name if ("/" in other) == ("/" in name)]
        close = difflib.get_close_matches(name, alike, n=5)
        close += [other for other in alike if name.lower() in other.lower() and other not in close]
        if close:
            return f"no case is called {name!r}. Close matches: {', '.join(close[:5])}"
        return (
            f"no case is called {name!r} in the sources given; "
            "`zoo-runner -s SOURCE -p` lists the cases of one"
        )


def _wanted(index: _Index, wishes: CaseFilter) -> tuple[set[CaseId], set[CaseId]]:
    names = [(n, "") for value in wishes.models for n in index.words(value, from_file=False)]
    if wishes.models and not names:
        raise SetupError("-m was given no name")
    names += [named for path in wishes.tests_files for named in _names_in(path, index)]
    if wishes.tests_files and not names:
        raise SetupError(f"{wishes.tests_files[0]} names no case, so there is nothing to check")

    exact: set[CaseId] = set()
    wanted = set() if names else set(index.ids)
    for name, where in names:
        exact |= index.exactly(name)
        matches = index.exactly(name) or index.by_glob(name)
        if not matches:
            raise UnknownName(name, where + index.unknown(name))
        wanted |= matches
    if wishes.again is not None:
        return wanted & wishes.again, wanted & wishes.again
    return wanted, exact


def _tagged(cases: Sequence[Case], tags: Sequence[str]) -> set[CaseId]:
    known = {tag for case in cases for tag in case.tags}
    if unknown := [tag for tag in tags if tag not in known]:
        raise SetupError(f"no case has the tag {unknown[0]!r}; there are {sorted(known) or 'none'}")
    return {case.id for case in cases if set(tags).intersection(case.tags)}


def _skipped_by_files(index: _Index, paths: Sequence[Path]) -> dict[CaseId, str]:
    skipped: dict[CaseId, str] = {}
    unknown = []
    for path in paths:
        for name, where in _names_in(path, index):
            matches = index.exactly(name) or index.by_glob(name)
            skipped |= dict.fromkeys(matches, f"in {path.name}")
            unknown += [] if matches else [(name, where)]
    # Not an error, since one list may serve several sources.
    if unknown:
        name, where = unknown[0]
        more = f" ({len(unknown) - 1} more names match no case)" if unknown[1:] else ""
        logger.warning("%s%s%s", where, index.unknown(name), more)
    return skipped


def _names_in(path: Path, index: _Index) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(read_typed_file(path).splitlines(), start=1):
        for name in index.words(line.strip(), from_file=True):
            yield name, f"{path}, line {number}: "


# A released name.
Wishes = CaseFilter
