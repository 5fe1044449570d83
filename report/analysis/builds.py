"""A night's news: all that the runs of the newest build say, against the build before it.

A rerun of a few cases, or one that is interrupted, must not bury what the night found.
"""

from dataclasses import dataclass, field

from report.analysis.diff import Diff, diff
from report.analysis.standing import Standing, advance
from zoo_checker.results import CaseId, Result, Run, RunHeader, Status


@dataclass
class BuildNews:
    """Takes a series' runs in order."""

    standing: Standing = field(default_factory=dict)
    latest: RunHeader | None = None
    # The last run of the previous build. While there is only one build, the previous run.
    baseline: RunHeader | None = None
    _before: Standing = field(default_factory=dict)
    _has_earlier_build: bool = False
    # This build's errors and flakes that no later verdict has replaced.
    _unjudged: dict[CaseId, Result] = field(default_factory=dict)

    def add(self, run: Run) -> None:
        build = run.toolchain.identity
        if self.latest:
            is_new_build = self.latest.toolchain.identity != build
            if is_new_build or not self._has_earlier_build:
                self.baseline, self._before = self.latest, self.standing
            self._has_earlier_build |= is_new_build
            self._unjudged = {} if is_new_build else self._unjudged
        self.standing, self.latest = advance(self.standing, run), run.header
        for result in run.results:
            if result.flaky or (result.status is Status.ERROR and not self._has_word(result.case)):
                self._unjudged[result.case] = result
            elif result.status is not Status.ERROR and self._unjudged:
                self._unjudged.pop(result.case, None)

    def diff(self) -> Diff:
        assert self.latest
        fields = {name: getattr(self.latest, name) for name in RunHeader.__struct_fields__}
        # As if one run had given every result that stands.
        results = [self.standing[case].result for case in sorted(self.standing)]
        return diff(self._before, self.standing, Run(**fields, results=results), self._unjudged)

    def _has_word(self, case: CaseId) -> bool:
        """Whether this build has already given the case a verdict, or shown it to be flaky."""
        assert self.latest
        entry, unjudged = self.standing.get(case), self._unjudged.get(case)
        judged_by = entry.verdict_run.toolchain.identity if entry and entry.verdict_run else None
        return judged_by == self.latest.toolchain.identity or bool(unjudged and unjudged.flaky)
