"""Which results are checked again, and what the attempts come to."""

from dataclasses import replace as with_fields

import pytest
from msgspec.structs import replace

from report.wording import outcome
from tests.support.histories import CRASH, DIAGNOSTIC, ERROR, MEMORY, PASS, TIMEOUT, WRONG
from zoo_checker.config.configuration import PASSES
from zoo_checker.config.settings import Settings
from zoo_checker.execution.confirming import confirmed
from zoo_checker.execution.task import Outcome, PreviousVerdict, Task
from zoo_checker.results import Expectation, Stage, Status, Target
from zoo_checker.sources.case import Case

TASK = Task(case=Case("s/a", ""), settings=Settings(), target=Target(backend=""), retries=2)
EXPECTED = Expectation(status=Status.FAILED, stages=(Stage.COMPILE,))


@pytest.mark.parametrize(
    ("known", "attempts", "words"),
    [
        ({}, [CRASH], "compile crash (SIGSEGV)"),
        ({"before": CRASH}, [CRASH], "compile crash (SIGSEGV)"),
        ({"before": PASS}, [PASS], "passed"),
        ({"before": CRASH}, [PASS, PASS, PASS], "passed"),
        ({"before": CRASH}, [PASS, CRASH], "flaky"),
        ({"before": PASS}, [ERROR], "error (download)"),
        ({"before": PASS, "retries": 0}, [WRONG], "wrong answer"),
        ({"before": PASS, "expected": EXPECTED}, [DIAGNOSTIC], "compile diagnostic"),
        ({"before": PASS}, [WRONG, WRONG, WRONG], "wrong answer"),
        ({"before": PASS}, [CRASH, WRONG, DIAGNOSTIC], "compile crash (SIGSEGV)"),
        ({"before": PASS}, [WRONG, PASS], "flaky"),
        ({"before": PASS}, [WRONG, WRONG, PASS], "flaky"),
        ({"before": PASS}, [WRONG, ERROR, WRONG], "wrong answer"),
        ({"before": PASS}, [WRONG, ERROR, ERROR], "error (download)"),
        ({"before": DIAGNOSTIC}, [CRASH, DIAGNOSTIC], "flaky"),
        ({"expected": PASSES}, [WRONG, PASS], "flaky"),
        ({"expected": EXPECTED}, [PASS, CRASH], "flaky"),
    ],
)
def test_attempts(known, attempts, words):
    waiting = [Outcome(result) for result in attempts]
    known = known | {"before": PreviousVerdict.of(known["before"])} if "before" in known else known
    result = confirmed(with_fields(TASK, **known), waiting.pop(0), lambda: waiting.pop(0)).result
    assert (outcome(result), waiting) == (words, [])
    assert len(result.attempts) == (len(attempts) if attempts[1:] else 0)
    assert not (result.flaky and result.status is Status.PASSED)


@pytest.mark.parametrize("first", [TIMEOUT, MEMORY])
def test_what_a_busy_machine_may_cause_waits_for_a_quiet_one(first):
    task = with_fields(TASK, before=PreviousVerdict.of(PASS))
    waiting = confirmed(task, Outcome(first), pytest.fail)
    assert waiting.awaits_quiet
    result = confirmed(with_fields(task, first=waiting), waiting, lambda: Outcome(PASS)).result
    assert result.flaky
    assert result.attempts[1].notes == ("with no other case running",)
    result = confirmed(with_fields(task, first=waiting), waiting, lambda: Outcome(CRASH)).result
    assert outcome(result) == "compile crash (SIGSEGV)"


@pytest.mark.parametrize(
    ("latest", "set_aside", "result", "attempts"),
    [
        (("a", WRONG), ("b", PASS), ("a", WRONG), 1),
        (("a", WRONG), ("b", PASS), ("a", PASS), 2),
        (("a", WRONG), ("b", PASS), ("b", WRONG), 2),
        (("a", WRONG), ("b", PASS), ("a", TIMEOUT), 2),
        (("b", PASS), ("a", WRONG), ("a", PASS), 2),
        (("b", PASS), ("a", WRONG), ("b", PASS), 1),
    ],
)
def test_verdicts_under_other_conditions_count_where_history_compares_with_them(
    latest, set_aside, result, attempts
):
    latest, set_aside, result = (
        replace(r, digest=digest) for digest, r in (latest, set_aside, result)
    )
    known = {"before": PreviousVerdict.of(latest), "set_aside": (PreviousVerdict.of(set_aside),)}
    task = with_fields(TASK, retries=1, first=Outcome(result), **known)
    outcome = confirmed(task, Outcome(result), lambda: Outcome(result))
    assert len(outcome.result.attempts or [result]) == attempts
