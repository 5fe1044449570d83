"""Before a result may raise an alarm, its case runs again."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from msgspec import structs

from zoo_checker.execution.task import Outcome, PreviousVerdict, Task
from zoo_checker.results import Cause, Reason, Result, Status

# The cases that ran beside it may be the cause of these.
FROM_A_BUSY_MACHINE = (Cause.TIMEOUT, Cause.MEMORY)
_ALONE = "with no other case running"


def confirmed(task: Task, first: Outcome, attempt: Callable[[], Outcome]) -> Outcome:
    """Stops at the first attempt that differs, since no later one could undo that."""
    if not task.retries or not (_would_alarm(task, first.result) or _is_a_fix(task, first.result)):
        return first
    if first.result.cause in FROM_A_BUSY_MACHINE and task.first is None:
        return replace(first, awaits_quiet=True)
    attempts = [first]
    while len(attempts) <= task.retries and not _differ(task, attempts):
        attempts.append(attempt())
    return _combined(task, attempts)


def as_flaky(passed: Outcome, failure: Outcome) -> Outcome:
    """Joins a pass and the failure that came before it, in the same attempt."""
    briefs = (_in_brief(failure.result), _in_brief(passed.result))
    return replace(failure, result=structs.replace(failure.result, flaky=True, attempts=briefs))


def unconfirmed(first: Outcome, reason: Reason, why: str | None) -> Outcome:
    """A result that could not be checked again is not held against IREE."""
    result = Result(
        case=first.result.case,
        status=Status.ERROR,
        reason=reason,
        message=f"its first result could not be confirmed: {why}",
        attempts=first.result.attempts or (_in_brief(first.result),),
    )
    return Outcome(result, first.texts)


def _would_alarm(task: Task, result: Result) -> bool:
    judged = structs.replace(result, expected=task.expected)
    alarms = (judged.is_alarming_after(v.status, v.cause) for v in _baselines(task, result))
    return any(alarms) or judged.breaks_expectation


def _is_a_fix(task: Task, result: Result) -> bool:
    """A lucky pass tonight would make a regression of tomorrow's failure."""
    has_failed = any(verdict.status is Status.FAILED for verdict in _baselines(task, result))
    return result.status is Status.PASSED and has_failed


def _baselines(task: Task, result: Result) -> list[PreviousVerdict]:
    """Returns the verdicts that history may compare the result with."""
    others = (v for v in task.set_aside if result.needed_no_data or v.digest == result.digest)
    return [*filter(None, [task.before]), *others]


def _differ(task: Task, attempts: Sequence[Outcome]) -> bool:
    """Not by cause: a bug that crashes once and answers wrongly the next time is still a bug."""
    verdicts = (one.result for one in attempts if one.result.is_verdict)
    return len({(result.status, _would_alarm(task, result)) for result in verdicts}) > 1


def _combined(task: Task, attempts: Sequence[Outcome]) -> Outcome:
    first, *later = (one.result for one in attempts)
    notes = (_ALONE,) if task.first else ()
    briefs = (_in_brief(first), *(_in_brief(result, notes) for result in later))
    # What happened on a quiet machine counts for more.
    by_weight = (*later, first) if task.first else (first, *later)
    # A flaky case shows its failure, so that nothing that reads `status` alone takes it for sound.
    shown = next((result for result in by_weight if result.is_failure), first)
    combined = Outcome(
        structs.replace(shown, flaky=_differ(task, attempts), attempts=briefs),
        tuple(dict.fromkeys(text for one in attempts for text in one.texts)),
        attempts[0].kept,
    )
    if any(result.is_verdict for result in later):
        return combined
    return unconfirmed(combined, later[-1].reason or Reason.INTERNAL, later[-1].message)


def _in_brief(result: Result, notes: tuple[str, ...] = ()) -> Result:
    return structs.replace(
        result, notes=notes, operators=(), mismatch=None, layers=None, commands=None
    )
