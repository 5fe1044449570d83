"""A state machine over untidy histories of one case.

A confirmed failure of a case that passed under the same conditions raises an alarm, and stays in
the news until it is fixed or expected. Nothing else does.
"""

from dataclasses import dataclass

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule
from msgspec.structs import replace

from report.analysis.builds import BuildNews
from report.analysis.diff import diff
from tests.support import histories as made
from zoo_checker.results import Cause, Expectation, Reason, Result, Stage, Status

CASE = "s/a"
BEHAVIOURS = ("sound", "sound", "inexact", "wrong", "slow", "hangs", "refuses", "crashes")
CONDITIONS = st.tuples(st.sampled_from(["strict", "strict", "loose"]), st.sampled_from([60, 60, 5]))


def result_of(behaviour, tolerance, timeout):
    """What a build that behaves so gives under these conditions."""
    result = {
        "sound": made.PASS,
        "inexact": made.PASS if tolerance == "loose" else made.WRONG,
        "wrong": made.WRONG,
        "slow": replace(made.TIMEOUT, stage=Stage.RUN) if timeout == 5 else made.PASS,
        "hangs": made.TIMEOUT,
        "refuses": made.DIAGNOSTIC,
        "crashes": made.CRASH,
    }[behaviour]
    return replace(result, digest=tolerance, model_digest="m", timeout=timeout)


@dataclass
class Night:
    build: int
    # None where the case was not selected, or not listed.
    result: Result | None
    is_listed: bool = True

    @property
    def verdict(self):
        return self.result if self.result and self.result.is_verdict else None


class Team(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.builds, self.nights = ["sound"], []

    @rule(behaviour=st.sampled_from(BEHAVIOURS), conditions=CONDITIONS)
    def nightly(self, behaviour, conditions):
        self.builds.append(behaviour)
        self.check(conditions, 0, "verdict")

    @rule(
        conditions=CONDITIONS,
        age=st.sampled_from([0, 0, 1, 3]),
        how=st.sampled_from(
            ["verdict"] * 3 + ["interrupted", "flaky", "partial", "absent", "expected"]
        ),
    )
    def check(self, conditions, age, how):
        """An older build is checked out of order."""
        build = max(0, len(self.builds) - 1 - age)
        result = result_of(self.builds[build], *conditions)
        foretold = Expectation(status=Status.FAILED, stages=(result.stage,))
        result = {
            "verdict": result,
            "interrupted": replace(made.ERROR, reason=Reason.INTERRUPTED),
            "flaky": made.FLAKY,
            "expected": replace(result, expected=foretold) if result.is_failure else result,
        }.get(how)
        self.nights.append(Night(build, result, how != "absent"))

    @invariant()
    def every_regression_and_nothing_else_is_news(self):
        news, past, alarms, due = BuildNews(), [], [], False
        for number, night in sorted(enumerate(self.nights), key=lambda pair: pair[1].build):
            results = {"b": made.PASS} | ({"a": night.result} if night.result else {})
            run = made.night(
                number, results, build=night.build, listing="ab" if night.is_listed else "b"
            )
            before = news.standing
            news.add(run)
            own, overview, verdict = diff(before, news.standing, run), news.diff(), night.verdict
            is_news = any(c.kind == "regressed" or c.worse for c in own.changes)
            alarms.append(is_news and CASE in own.alarms)

            if verdict:
                since = last_pass_like(verdict, past) if is_unexpected(verdict) else None
                due = since is not None or (due and is_unexpected(verdict))
                assert since is None or any(alarms[since:]), "a regression raised no alarm"
            if due and night.is_listed:
                assert CASE in own.open and CASE in overview.open, "a regression left the news"
                is_tonights = own.open[CASE].regression.first_bad.toolchain == run.toolchain
                if is_tonights and news.baseline.toolchain != run.toolchain:
                    assert overview.of_kind("regressed"), "a regression left the headline"
            if alarms[-1]:
                assert is_unexpected(verdict) and may_alarm(verdict, past), "a false alarm"
            if CASE in overview.open:
                assert any(alarms), "an open regression that never was one"
            if verdict and verdict.fails_as_expected:
                assert CASE not in overview.open
            past.append(verdict)


def is_unexpected(verdict):
    return verdict is not None and verdict.is_failure and not verdict.fails_as_expected


def last_pass_like(failure, past):
    """Finds the last pass under the same conditions, unless a failure was expected since."""
    for position, verdict in reversed(list(enumerate(past))):
        if verdict and verdict.fails_as_expected:
            return None
        is_pass = verdict and verdict.status is Status.PASSED
        if is_pass and (verdict.digest, verdict.timeout) == (failure.digest, failure.timeout):
            return position
    return None


def may_alarm(failure, past):
    """Whether an earlier verdict shows that the conditions do not explain the failure."""
    for verdict in filter(None, past):
        has_its_data = verdict.digest == failure.digest or failure.stage == "compile"
        has_its_time = failure.cause is not Cause.TIMEOUT or verdict.timeout <= failure.timeout
        if verdict.status is Status.PASSED and has_its_data and has_its_time:
            return True
        if verdict.cause is Cause.DIAGNOSTIC and failure.cause in (Cause.CRASH, Cause.MISMATCH):
            return True
    return False


TestTeam = Team.TestCase
TestTeam.settings = settings(
    settings.get_profile("ours"), stateful_step_count=12, max_examples=3 * settings().max_examples
)
