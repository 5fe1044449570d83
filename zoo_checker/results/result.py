"""What became of one case."""

from typing import Any

from msgspec import Struct, field

from zoo_checker.results.differences import Paired
from zoo_checker.results.findings import Blockers, Layers, Triage
from zoo_checker.results.kinds import (
    Cause,
    Reason,
    Reference,
    SecondOpinion,
    Stage,
    Status,
    Verified,
    ZooFile,
)
from zoo_checker.results.names import CaseId, TextId

# Raised when a correction can change verdicts whose digests stay as they are.
RULES = 2
# Looking a member up takes as long as the rest of a property that a fold asks of every result.
_VERDICTS = _PASSED, _FAILED = Status.PASSED, Status.FAILED
_ERROR = Status.ERROR
_LAST_STAGES = (Stage.VERIFY, None)


def _always_written(default: object) -> Any:
    """A default for a fixed key: msgspec does not omit what a custom factory supplies."""
    return field(default_factory=lambda: default)


class WrongElement(Struct, frozen=True):
    # Values are text because JSON numbers cannot hold NaN, complex values or every int64.
    index: tuple[int, ...]
    expected: str
    actual: str

    def __str__(self) -> str:
        return f"at {list(self.index)}: {self.actual}, expected {self.expected}"


class Mismatch(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How one output differs. A figure is None where it is not finite or does not apply."""

    data_set: str
    output: str
    aspect: str
    summary: str
    max_abs_error: float | None = None
    max_rel_error: float | None = None
    matching_share: float | None = None
    worst: tuple[WrongElement, ...] = ()
    passing_atol: float | None = None
    passing_rtol: float | None = None
    passing_int_tolerance: int | None = None
    # How many more outputs differ, in all data sets.
    others: int = 0


class Rounding(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How an output that missed its tolerance compares with what rounding does to the reference."""

    # Norms, relative to the output's. None if not finite.
    error: float | None
    noise: float
    # Of the worst element.
    max_error: float | None
    max_noise: float
    # Where the model was judged piece by piece: how many, and the largest relative error of a
    # sound one, or the error of the first wrong one.
    pieces: int | None = None
    piece_error: float | None = None
    wrong_piece: str | None = None


class Expectation(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a configuration foretells. A failure is at one of `stages`; no `cause` means any."""

    status: Status
    stages: tuple[Stage, ...] = ()
    cause: Cause | None = None
    reason: str | None = None
    issue: str | None = None


class Result(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    case: CaseId
    status: Status
    stage: Stage | None = _always_written(None)
    verified: Verified | None = _always_written(None)
    cause: Cause | None = _always_written(None)
    signal: str | None = _always_written(None)
    signature: str | None = _always_written(None)
    reason: Reason | None = _always_written(None)
    flaky: bool = _always_written(False)

    message: str | None = None
    notes: tuple[str, ...] = ()
    digest: str | None = None
    # Only where `digest` is as rules 1 had it, so as to be compared with their verdict.
    own_digest: str | None = None
    # The part of the digest that importing and compiling depend on: no data, no tolerances.
    model_digest: str | None = None
    # The digest that the case has without its stored data, if it passed that way as well.
    also_passed: str | None = None
    zoo_file: ZooFile | None = None
    # The commit of a model from the Hub.
    revision: str | None = None
    # The version of the rules that judged it, and whether older rules may have judged otherwise.
    rules: int = 1
    corrected: bool = False
    operators: tuple[str, ...] = ()
    reference: Reference | None = None
    data_sets: int | None = None
    dimensions: dict[str, int] = {}
    # For each generated data set, the shapes of its inputs by name.
    input_shapes: tuple[dict[str, tuple[int, ...]], ...] = ()
    seconds: dict[Stage, float] = {}
    timeout: float | None = None
    memory_limit: int | None = None
    module_bytes: int | None = None
    dispatches: int | None = None
    executables: int | None = None
    transient_memory: int | None = None
    device_peak_memory: int | None = None
    compile_cpu_seconds: float | None = None
    compile_peak_memory: int | None = None
    # Of whichever tool needed most.
    peak_memory: int | None = None
    # Whether the compiler had spare cores, which costs it more time and memory in all.
    threaded: bool = False
    latency_seconds: float | None = None
    # The microseconds that a fixed loop took on the same core, while each was measured.
    compile_pace: int | None = None
    latency_pace: int | None = None
    benchmark_failed: bool = False
    paired: Paired | None = None
    # `Host.kind`, where the case was not checked on the run's own kind of host.
    host: str | None = None
    max_abs_error: float | None = None
    # The largest share of what the tolerance allows that any element's error took.
    tolerance_used: float | None = None
    mismatch: Mismatch | None = None
    # A pass that missed its tolerance, by no more than rounding explains.
    within_rounding: bool = False
    rounding: Rounding | None = None
    second_opinion: SecondOpinion | None = None
    second_opinion_by: Reference | None = None
    reference_suspect: bool = False
    # The operator that could not be lowered, spelled as in `operators`.
    rejected: str | None = None
    # The link that the configuration ties to the signature.
    issue: str | None = None
    layers: Layers | None = None
    blockers: Blockers | None = None
    triage: Triage | None = None
    log: TextId | None = None
    commands: TextId | None = None
    expected: Expectation | None = None
    # Every attempt in order, if there was more than one.
    attempts: tuple["Result", ...] = ()

    @property
    def is_verdict(self) -> bool:
        return self.status in _VERDICTS and not self.flaky

    @property
    def is_failure(self) -> bool:
        return self.status is _FAILED and not self.flaky

    @property
    def is_unjudged(self) -> bool:
        """An error or a flake, which leaves the case's last verdict standing."""
        return self.flaky or self.status is _ERROR

    @property
    def is_unrun(self) -> bool:
        """Whether it passed without its outputs being looked at, as when it was only compiled."""
        return self.status is _PASSED and self.stage not in _LAST_STAGES

    @property
    def needed_no_data(self) -> bool:
        """Whether it failed before its data or tolerances could play a part."""
        return self.is_failure and self.stage in (Stage.IMPORT, Stage.COMPILE)

    @property
    def fails_as_expected(self) -> bool:
        expected = self.expected
        if expected is None or not self.is_failure:
            return False
        return self.stage in expected.stages and expected.cause in (None, self.cause)

    @property
    def breaks_expectation(self) -> bool:
        if self.expected is None or not self.is_verdict:
            return False
        if self.status is Status.FAILED:
            return not self.fails_as_expected
        if self.stage is Stage.COMPILE:
            # It was not run, so a failure that is expected later is neither met nor broken.
            return bool({Stage.IMPORT, Stage.COMPILE}.intersection(self.expected.stages))
        return self.expected.status is Status.FAILED

    def is_alarming_after(self, status: Status, cause: Cause | None) -> bool:
        """Whether it raises an alarm, after a comparable verdict with that status and cause."""
        if not self.is_failure or self.fails_as_expected:
            return False
        return status is Status.PASSED or self.is_worse_than(cause)

    def is_worse_than(self, earlier: Cause | None) -> bool:
        """IREE used to refuse, and now crashes or answers wrongly."""
        is_grave = self.cause in (Cause.CRASH, Cause.MISMATCH) and not self.reference_suspect
        return is_grave and earlier is Cause.DIAGNOSTIC

    @property
    def texts(self) -> list[TextId]:
        logs = (attempt.log for attempt in self.attempts)
        return [text for text in (self.log, self.commands, *logs) if text]
