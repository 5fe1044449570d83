"""What a worker is given and what it hands back: plain data, which can cross a network."""

from dataclasses import dataclass
from pathlib import Path

from zoo_checker.config.settings import Settings
from zoo_checker.results import RULES, Cause, Expectation, Reason, Result, Stage, Status, Target
from zoo_checker.sources.case import Case


@dataclass(frozen=True)
class Outcome:
    result: Result
    # The logs and the commands that the result refers to.
    texts: tuple[str, ...] = ()
    # Where a failure's commands can be repeated.
    kept: Path | None = None
    # The result is to be confirmed once nothing else is running.
    awaits_quiet: bool = False


@dataclass(frozen=True)
class Span:
    """The stages to go through. Those before `first` left their files in an earlier run."""

    first: Stage = Stage.IMPORT
    last: Stage = Stage.VERIFY

    def reaches(self, stage: Stage) -> bool:
        return stage.position <= self.last.position

    def skips(self, stage: Stage) -> bool:
        return stage.position < self.first.position


@dataclass(frozen=True, slots=True)
class PreviousVerdict:
    """What is needed of the verdict that history would compare with."""

    status: Status
    cause: Cause | None
    seconds: float
    peak_memory: int
    latency_seconds: float | None
    signature: str | None = None
    rules: int = RULES
    corrected: bool = False
    digest: str | None = None
    own_digest: str | None = None

    @staticmethod
    def of(verdict: Result) -> "PreviousVerdict":
        seconds, memory = sum(verdict.seconds.values()), verdict.peak_memory or 0
        return PreviousVerdict(
            verdict.status,
            verdict.cause,
            seconds,
            memory,
            verdict.latency_seconds,
            verdict.signature,
            verdict.rules,
            verdict.corrected,
            verdict.digest,
            verdict.own_digest,
        )


@dataclass(frozen=True, kw_only=True, slots=True)
class Task:
    case: Case
    settings: Settings
    target: Target
    # What the configuration does to this case's commands alone.
    own_flags: tuple[str, ...] = ()
    keep_whatever_its_size: bool = False
    # With one, the case works in a folder that stays.
    span: Span | None = None
    expected: Expectation | None = None
    before: PreviousVerdict | None = None
    # The latest verdicts under other data, tolerances or limits.
    set_aside: tuple[PreviousVerdict, ...] = ()
    retries: int = 0
    # Whether the compiler may use all cores.
    threaded: bool = False
    benchmark: bool = False
    # Whether a wrong answer that follows a pass gets its table of errors by layer.
    measures_layers: bool = True
    # Whether the compiler also writes the source of each dispatch.
    dumps_dispatches: bool = False
    # The attempt that `awaits_quiet`.
    first: Outcome | None = None
    # On another machine: where the user has the case's file.
    sent_from: Path | None = None

    @property
    def failed_before(self) -> bool:
        return self.before is not None and self.before.status is Status.FAILED


def unchecked(task: Task, reason: Reason, message: str) -> Outcome:
    return Outcome(Result(case=task.case.id, status=Status.ERROR, reason=reason, message=message))


# A released name.
Precedent = PreviousVerdict
