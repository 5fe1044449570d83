"""A configuration, whatever kind of file it came from."""

import glob
import hashlib
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from zoo_checker.config.patterns import ByName, is_glob
from zoo_checker.config.settings import Layer, Settings, settings_from
from zoo_checker.results import CaseId, Expectation, Result, Status, broad_signature

PASSES = Expectation(status=Status.PASSED)


@dataclass(frozen=True, kw_only=True)
class Configuration:
    path: Path | None = None
    # What --config was given, which finds the file again.
    given_as: str | None = None
    sources: tuple[str, ...] = ()
    mirrors: tuple[str, ...] = ()
    include_int8: bool = False
    retries: int | None = None
    benchmark: bool = False
    rotate: int | None = None
    general: Layer = field(default_factory=dict)
    by_case: ByName[Layer] = field(default_factory=ByName)
    # Why a case is skipped; None takes it out of a glob.
    skips: ByName[str | None] = field(default_factory=ByName)
    expectations: ByName[Expectation] = field(default_factory=ByName)
    # Whether a case that `expectations` does not name is expected to pass.
    strict: bool = False
    # Links by signature, in which * stands for any text.
    issues: dict[str, str] = field(default_factory=dict)

    def settings(self, flags: Layer, case: CaseId | None = None) -> Settings:
        """The command line's `flags` have the last word."""
        return settings_from([self.general, *(self.by_case.all_for(case) if case else ()), flags])

    def own_flags(self, case: CaseId) -> tuple[str, ...]:
        own = settings_from(self.by_case.all_for(case))
        return (*own.compile_args, *own.run_args)

    def skip_for(self, case: CaseId) -> str | None:
        return [None, *self.skips.all_for(case)][-1]

    def asks_for(self, case: CaseId) -> bool:
        """Whether it says by name that the case is not to be skipped."""
        strongest = self.skips.names_for(case)[-1:]
        return any(not is_glob(name) and not self.skips.values[name] for name in strongest)

    def expectation_for(self, case: CaseId) -> Expectation | None:
        return [PASSES if self.strict else None, *self.expectations.all_for(case)][-1]

    def annotated(self, result: Result) -> Result:
        expected = self.expectation_for(result.case)
        # That a pass was expected is worth storing only where it did not come.
        goes_without_saying = expected == PASSES and result.status is not Status.FAILED
        return msgspec.structs.replace(
            result,
            expected=None if goes_without_saying else expected,
            issue=result.signature and self._issue_for(result.signature),
        )

    def _issue_for(self, signature: str) -> str | None:
        # Only * is special: signatures are full of brackets and question marks.
        fitting = (
            link
            for pattern, link in self.issues.items()
            if fnmatchcase(signature, "*".join(map(glob.escape, pattern.split("*"))))
        )
        link, broad = self.issues.get(signature) or next(fitting, None), broad_signature(signature)
        return link or (self._issue_for(broad) if broad and broad != signature else None)

    def unmatched_names(self, cases: list[CaseId]) -> list[str]:
        """Leaves out names in a source that is not being checked."""
        prefixes = {case.partition("/")[0] for case in cases}
        tables = (self.by_case, self.skips, self.expectations)
        names = dict.fromkeys(name for table in tables for name in table.unmatched(cases))
        return [name for name in names if "/" not in name or name.partition("/")[0] in prefixes]

    def without_expectations(self) -> "Configuration":
        return replace(self, expectations=ByName(), strict=False)

    def digest(self, flags: Layer) -> str:
        tables = [list(t.values.items()) for t in (self.by_case, self.skips, self.expectations)]
        said = msgspec.json.encode([self.settings(flags), tables, self.strict], order="sorted")
        return hashlib.sha256(said).hexdigest()[:16]
