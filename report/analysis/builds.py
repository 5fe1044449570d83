"""A night's news: all that the runs of the newest build say, against the build before it.

A rerun of a few cases, or one that is interrupted, must not bury what the night found.
"""

from dataclasses import dataclass, field, replace
from operator import attrgetter

from msgspec import structs

from report.analysis.changes import Kind, speaks_for
from report.analysis.diff import Change, Diff, between_verdicts, diff
from report.analysis.standing import Standing, advanced, last_entry
from zoo_checker.results import CaseId, Cause, Expectation, Result, Run, RunHeader, Status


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
    unjudged: dict[CaseId, Result] = field(default_factory=dict)
    # The changes that raised this build's alarms.
    _alarms: dict[CaseId, Change] = field(default_factory=dict)
    # This build's broken expectations that a rerun has taken out of the standing, but not mended.
    _still_broken: dict[CaseId, Result] = field(default_factory=dict)
    # What this build's failures were expected to be, which has closed their regressions.
    _accepted: dict[CaseId, Expectation] = field(default_factory=dict)

    def add(self, run: Run) -> set[CaseId]:
        """Returns the cases that only repeat their last verdict."""
        if self.latest and self.latest.toolchain.identity != run.toolchain.identity:
            self.baseline, self._before, self._has_earlier_build = self.latest, self.standing, True
            self.unjudged, self._alarms, self._still_broken = {}, {}, {}
            self._accepted = {}
        elif self.latest:
            self._note_rerun(run)
        earlier, self.latest = self.standing, run.header
        self.standing, repeated = advanced(earlier, run)
        for case in list(self.unjudged):
            if case in repeated or (case in earlier and case not in self.standing):
                del self.unjudged[case]
        for result in (result for result in run.results if result.case not in repeated):
            if result.is_failure:
                self._note_alarm(result.case, earlier, run)
            if result.flaky or (result.status is Status.ERROR and not self._has_word(result.case)):
                self.unjudged[result.case] = result
            elif result.status is not Status.ERROR and self.unjudged:
                self.unjudged.pop(result.case, None)
        return repeated

    def diff(self) -> Diff:
        assert self.latest
        fields = {name: getattr(self.latest, name) for name in RunHeader.__struct_fields__}
        # As if one run had given every result that stands.
        results = [self.standing[case].result for case in sorted(self.standing)]
        whole = diff(self._before, self.standing, Run(**fields, results=results), self.unjudged)
        changes = {change.case: change for change in whole.changes}
        # A later result under other conditions does not take an alarm back.
        for case, alarm in self._alarms.items():
            if _gravity(alarm) > _gravity(changes.get(case)) and self._stands(case):
                changes[case] = alarm
        for case in self._accepted.keys() & changes.keys() - whole.open.keys():
            if (after := changes[case].after) and after.is_failure and not after.expected:
                after = structs.replace(after, expected=self._accepted[case])
                changes[case] = replace(changes[case], after=after)
        hidden = (result for case, result in self._still_broken.items() if case in self.standing)
        broken = sorted([*whole.broken, *hidden], key=attrgetter("case"))
        return replace(whole, changes=[changes[case] for case in sorted(changes)], broken=broken)

    def _note_rerun(self, run: Run) -> None:
        if not self._has_earlier_build:
            self.baseline, self._before = self.latest, self.standing
        for result in run.results:
            self._note_expectation(result, run)

    def _note_expectation(self, result: Result, run: Run) -> None:
        """A rerun without the configuration, or under other conditions, mends no expectation."""
        entry = self.standing.get(result.case)
        if result.is_unjudged or not (entry and entry.verdict_run):
            return
        old = self._still_broken.pop(result.case, entry.result)
        is_tonights = entry.verdict_run.toolchain.identity == run.toolchain.identity
        if is_tonights and old.expected and old.fails_as_expected:
            self._accepted[result.case] = old.expected
        was_broken = is_tonights and old.breaks_expectation
        if not (was_broken and result.is_verdict) or result.breaks_expectation:
            return
        if not result.expected and "--config" not in run.arguments:
            result = structs.replace(result, expected=old.expected)
        if result.breaks_expectation:
            self._still_broken[result.case] = result
        elif not (result.fails_as_expected or speaks_for(result, old)):
            self._still_broken[result.case] = old

    def _note_alarm(self, case: CaseId, earlier: Standing, run: Run) -> None:
        entry = self.standing[case]
        if entry.alarm_run and entry.alarm_run.id == run.id:
            change = between_verdicts(case, last_entry(earlier, case), entry)
            # With only one build, the next run lists a regression as still open.
            is_graver = _gravity(change) > _gravity(self._alarms.get(case))
            if change and is_graver and (change.worse or self._has_earlier_build):
                self._alarms[case] = change

    def _stands(self, case: CaseId) -> bool:
        """Whether the case still fails as alarmingly under the conditions of its alarm."""
        assert self.latest
        entry, build = self.standing.get(case), self.latest.toolchain.identity
        states = (entry, *entry.set_aside) if entry and entry.result.is_verdict else ()
        return any(
            state.alarm_run
            and state.alarm_run.toolchain.identity == build
            and (state.regression or state.result.is_worse_than(Cause.DIAGNOSTIC))
            for state in states
        )

    def _has_word(self, case: CaseId) -> bool:
        """Whether this build has already given the case a verdict, or shown it to be flaky."""
        assert self.latest
        entry, unjudged = self.standing.get(case), self.unjudged.get(case)
        judged_by = entry.verdict_run.toolchain.identity if entry and entry.verdict_run else None
        return judged_by == self.latest.toolchain.identity or bool(unjudged and unjudged.flaky)


def _gravity(change: Change | None) -> int:
    return 0 if change is None else 2 if change.kind is Kind.REGRESSED else int(change.worse)
