"""One case's place in a standing, and how a new verdict moves it.

A case is not always checked under the same conditions: data, tolerances and limits change, often
for one run. So an entry keeps a state for each set of conditions. A verdict moves every state that
it speaks for, and leaves the others.
"""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from report.analysis.changes import (
    Kind,
    are_alike,
    compare_verdicts,
    conditions,
    have_one_gist,
    have_one_model,
    speaks_for,
)
from report.analysis.figures import Recent
from zoo_checker.results import Reference, Result, RunHeader, Status

# A source's prefix and origin.
Origin = tuple[str, str]
_MOST_SET_ASIDE = 7


class Regression(Struct, frozen=True, gc=False):
    passed: Result
    last_good: RunHeader
    first_bad: RunHeader
    first_failure: Result | None = None
    # If it now fails in another way than at first: the runs before and after that last changed.
    changed_between: tuple[RunHeader, RunHeader] | None = None


# A state's regression, and the run of its alarm.
_Alarms = tuple[Regression | None, RunHeader | None]


class Entry(Struct, frozen=True, gc=False):
    result: Result
    origin: Origin | None
    # A skip hides the latest verdict, but the next verdict is still compared with it.
    verdict: Result | None = None
    verdict_run: RunHeader | None = None
    regression: Regression | None = None
    # The run in which the present failure regressed or got worse.
    alarm_run: RunHeader | None = None
    # They outlast failures, so that a fix is compared with what came before.
    recent: Recent = b""
    # The states under other conditions than those of `verdict`, the newest first.
    set_aside: tuple["Entry", ...] = ()
    # While it has regressed: its last pass under these very conditions, if it had one.
    last_pass: "Entry | None" = None

    def baseline_for(self, result: Result) -> "Entry":
        """Returns the state whose verdict `result` is to be compared with."""
        if not self.set_aside:
            return self
        alike = [(s, s.verdict) for s in (self, *self.set_aside) if s.verdict]
        alike = [(state, verdict) for state, verdict in alike if are_alike(verdict, result)]
        related = [pair for pair in alike if speaks_for(pair[1], result)]
        related += [pair for pair in alike if speaks_for(result, pair[1])]
        for state, verdict in related if result.is_failure else ():
            if verdict.status is not Status.PASSED:
                continue
            is_told = self.regressed_after(state)
            if is_told and self.verdict and compare_verdicts(self.verdict, result) is None:
                # The same failure under other conditions is no second regression.
                return self
            if not (is_told and related[0][0] is self):
                return state
        return next((state for state, _ in (*related, *alike)), self)

    def regressed_after(self, state: "Entry") -> bool:
        """Whether this state's regression came after the other's verdict, and so tells of it."""
        run, regression = state.verdict_run, self.regression
        return bool(run and regression and run.order < regression.first_bad.order)

    def has_outdated(self, state: "Entry") -> bool:
        """Whether a later build contradicts that state, so that it is no news of the case."""
        own, its = self.verdict_run, state.verdict_run
        is_later = own and its and own.toolchain.identity != its.toolchain.identity
        differs = self.verdict and self.verdict.status is not state.result.status
        return bool(is_later and differs and not state.regression)

    @property
    def regressed(self) -> "Entry | None":
        """The newest state that has regressed. None while the case is skipped."""
        if self.result.status is Status.SKIPPED or not (self.regression or self.set_aside):
            return None
        return next((state for state in (self, *self.set_aside) if state.regression), None)

    @property
    def open_regression(self) -> Regression | None:
        return state.regression if (state := self.regressed) else None

    @property
    def is_unconfirmed(self) -> bool:
        """Whether its regression is one failure, which was not tried again as no pass was known."""
        regression, run = self.regression, self.verdict_run
        if not (regression and run and run.id == regression.first_bad.id):
            return False
        return bool(run.retries and self.verdict and not self.verdict.attempts)


def after_repeat(
    earlier: Entry, result: Result, origin: Origin | None, run: RunHeader, recent: Recent
) -> Entry | None:
    """A quick `after_verdict` for a verdict that is the last result again. None for any other."""
    if earlier.set_aside or result.also_passed or not have_one_gist(earlier.result, result):
        return None
    regression, alarm_run = earlier.regression, earlier.alarm_run
    return Entry(result, origin, result, run, regression, alarm_run, recent, (), earlier.last_pass)


def after_verdict(
    earlier: Entry | None, result: Result, origin: Origin | None, run: RunHeader, recent: Recent
) -> Entry:
    """Returns the case's entry once `run` has given it this verdict."""
    alarms = _alarms_after(earlier and earlier.baseline_for(result), result, run)
    if earlier and earlier.set_aside and alarms[0] is None:
        regression, alarm_run = _inherited(earlier, result, run)
        alarms = regression, alarms[1] or alarm_run
    before = earlier.verdict if earlier else None
    has_others = bool(earlier and earlier.set_aside) or result.also_passed
    is_as_usual = not has_others and (before is None or conditions(before) == conditions(result))
    set_aside = () if is_as_usual else _set_aside(earlier, result, run)
    last_pass = _last_pass(earlier, result) if earlier and alarms[0] else None
    return Entry(result, origin, result, run, *alarms, recent, set_aside, last_pass)


def _inherited(earlier: Entry, result: Result, run: RunHeader) -> _Alarms:
    """The verdict also takes the place of other states, and a regression must not go with them."""
    for state in (earlier, *earlier.set_aside):
        if state.regression and state.verdict and speaks_for(result, state.verdict):
            return _alarms_after(state, result, run)
    return None, None


def _last_pass(earlier: Entry, result: Result) -> Entry | None:
    for state in (earlier, *earlier.set_aside):
        if (verdict := state.verdict) and conditions(verdict) == conditions(result):
            is_pass = verdict.status is Status.PASSED
            return Entry(verdict, None, verdict, state.verdict_run) if is_pass else state.last_pass
    return None


def after_skip(earlier: Entry | None, skip: Result, origin: Origin | None) -> Entry:
    return replace(earlier, result=skip, origin=origin) if earlier else Entry(skip, origin)


def _alarms_after(state: Entry | None, result: Result, run: RunHeader) -> _Alarms:
    """Returns the state's regression and alarm, once `result` has taken its verdict's place."""
    is_settled = result.status is Status.PASSED or result.fails_as_expected
    if is_settled or not (state and state.verdict and state.verdict_run):
        return None, None
    before, regression, alarm_run = state.verdict, state.regression, state.alarm_run
    if not are_alike(before, result):
        # Else the state stays, and keeps its regression to itself.
        goes_on = speaks_for(result, before) or compare_verdicts(before, result) is None
        return (regression, alarm_run) if goes_on else (None, None)
    if result.is_alarming_after(before.status, before.cause):
        if before.status is Status.PASSED:
            return Regression(before, state.verdict_run, run, result), run
        alarm_run = run
    if regression and compare_verdicts(before, result) is Kind.CHANGED:
        first = regression.first_failure
        is_as_at_first = first and compare_verdicts(first, result) is None
        between = None if is_as_at_first else (state.verdict_run, run)
        regression = replace(regression, changed_between=between)
    return regression, alarm_run


def _set_aside(earlier: Entry | None, result: Result, run: RunHeader) -> tuple[Entry, ...]:
    states = list(_moved_states(earlier, result, run)) if earlier else []
    if result.also_passed:
        twin = replace(
            result, digest=result.also_passed, also_passed=None, reference=Reference.ONNXRUNTIME
        )
        states.insert(0, Entry(twin, None, twin, run))
    newest: dict[object, Entry] = {}
    for state in states:
        newest.setdefault(conditions(state.result), state)
    newest.pop(conditions(result), None)
    return _most_worth_keeping(list(newest.values()))


def _most_worth_keeping(states: list[Entry]) -> tuple[Entry, ...]:
    """Keeps alarms, then each build's first pass, which is the likeliest to be the nightly's."""
    if len(states) <= _MOST_SET_ASIDE:
        return tuple(states)
    builds = [state.verdict_run and state.verdict_run.toolchain.identity for state in states]

    def rank(n: int) -> tuple[bool, bool, bool]:
        return not states[n].alarm_run, states[n].result.is_failure, builds[n] in builds[n + 1 :]

    return tuple(states[n] for n in sorted(sorted(range(len(states)), key=rank)[:_MOST_SET_ASIDE]))


def _moved_states(earlier: Entry, result: Result, run: RunHeader) -> Iterator[Entry]:
    """Yields each earlier state as the result leaves it."""
    states = list(earlier.set_aside)
    if earlier.verdict:
        states.insert(0, replace(earlier, result=earlier.verdict, recent=b"", set_aside=()))
    for state in states:
        old = state.result
        compiles_now = old.needed_no_data and have_one_model(old, result)
        if speaks_for(result, old):
            as_if = replace(
                result, digest=old.digest, timeout=old.timeout, memory_limit=old.memory_limit
            )
            alarms = _alarms_after(state, as_if, run)
            last_pass = _last_pass(state, as_if) if alarms[0] else None
            yield Entry(as_if, None, as_if, run, *alarms, last_pass=last_pass)
        elif result.fails_as_expected:
            yield replace(state, regression=None, alarm_run=None)
        elif not state.regression:
            if not (compiles_now and are_alike(old, result)):
                yield state
        elif result.status is Status.PASSED and _closes(earlier, state, result, run):
            # Back to its last pass, so that failing under these conditions is a regression again.
            yield from filter(None, [state.last_pass])
        else:
            yield state


def _closes(earlier: Entry, state: Entry, passed: Result, run: RunHeader) -> bool:
    """Whether a pass under other conditions takes the state's regression out of the news.

    A fix by a later build does. So does a second later build in a row, as those conditions have
    then become the usual.
    """
    baseline = earlier.baseline_for(passed).verdict
    is_later = (state.verdict_run or run).toolchain.identity != run.toolchain.identity
    if baseline and compare_verdicts(baseline, passed) is Kind.FIXED:
        return is_later or speaks_for(state.result, passed)
    if not (earlier.verdict and earlier.verdict_run and earlier.verdict.status is Status.PASSED):
        return False
    builds = (earlier.verdict_run, state.verdict_run or run, run)
    return len({one.toolchain.identity for one in builds}) == len(builds)
