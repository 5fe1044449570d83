"""The records of a run. Their JSON form is the history format (docs/history.md)."""

import hashlib
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Any

from msgspec import Meta, Struct, field

FORMAT = 1

CaseId = str
Moment = Annotated[datetime, Meta(tz=True)]
# Becomes part of a file name, so a history file may hold nothing else here.
TextId = Annotated[str, Meta(pattern=r"^[0-9a-f]{20}\Z")]


def text_id(text: str) -> TextId:
    """The name under which a log or a list of commands is stored."""
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def run_id(started: datetime, unique: str) -> str:
    return f"{started:%Y%m%d-%H%M%S}-{unique}"


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    ERROR = "error"


_VERDICTS = (Status.PASSED, Status.FAILED)


class Stage(StrEnum):
    FETCH = "fetch"
    IMPORT = "import"
    COMPILE = "compile"
    RUN = "run"
    VERIFY = "verify"

    @property
    def position(self) -> int:
        return list(Stage).index(self)


class Verified(StrEnum):
    VALUES = "values"
    SHAPES = "shapes"


class Cause(StrEnum):
    """How IREE failed."""

    DIAGNOSTIC = "diagnostic"
    CRASH = "crash"
    TIMEOUT = "timeout"
    MEMORY = "memory"
    MISMATCH = "mismatch"


class Reason(StrEnum):
    """Why a case has no verdict. None of these is IREE's fault."""

    DEPRECATED = "deprecated"
    INT8 = "int8"
    LISTED = "listed"
    DOWNLOAD = "download"
    ARCHIVE = "archive"
    MODEL = "model"
    CONVERTER = "converter"
    DATA = "data"
    REFERENCE = "reference"
    UNSUPPORTED = "unsupported"
    DISK = "disk"
    TOOLCHAIN = "toolchain"
    KILLED = "killed"
    INTERRUPTED = "interrupted"
    LOST = "lost"
    INTERNAL = "internal"


# A run with one of these is incomplete.
UNFINISHED = (Reason.INTERRUPTED, Reason.LOST)


class Reference(StrEnum):
    """Where the expected outputs came from."""

    STORED = "stored"
    ONNXRUNTIME = "onnxruntime"
    PYTORCH = "pytorch"
    LITERT = "litert"


class SecondOpinion(StrEnum):
    """With whom the reference runtime agrees, where IREE differs from stored outputs."""

    REFERENCE = "reference"
    IREE = "iree"
    NEITHER = "neither"
    UNAVAILABLE = "unavailable"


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
    operators: tuple[str, ...] = ()
    reference: Reference | None = None
    data_sets: int | None = None
    dimensions: dict[str, int] = {}
    seconds: dict[Stage, float] = {}
    timeout: float | None = None
    memory_limit: int | None = None
    module_bytes: int | None = None
    max_abs_error: float | None = None
    mismatch: Mismatch | None = None
    second_opinion: SecondOpinion | None = None
    second_opinion_by: Reference | None = None
    reference_suspect: bool = False
    # The operator that could not be lowered, spelled as in `operators`.
    rejected: str | None = None
    # The link that the configuration ties to the signature.
    issue: str | None = None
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
        return self.status is Status.FAILED and not self.flaky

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

    def is_worse_than(self, before: "Result") -> bool:
        """IREE used to refuse, and now crashes or answers wrongly."""
        is_grave = self.cause in (Cause.CRASH, Cause.MISMATCH) and not self.reference_suspect
        return is_grave and before.cause is Cause.DIAGNOSTIC

    @property
    def texts(self) -> list[TextId]:
        logs = (attempt.log for attempt in self.attempts)
        return [text for text in (self.log, self.commands, *logs) if text]


class Config(Struct, frozen=True, kw_only=True):
    """The series, and the flags, device and mode as the user gave them."""

    name: str
    compile_args: tuple[str, ...] = ()
    run_args: tuple[str, ...] = ()
    device: str | None = None
    static: bool = False
    # The ways into IREE that are not the default, such as "turbine" or "fp16".
    route: tuple[str, ...] = ()
    # Of all that the user asked, down to single cases' tolerances and expectations.
    digest: str | None = None


class Target(Struct, frozen=True, kw_only=True):
    """What the user's flags came to on this machine. Without a device, nothing ran."""

    backend: str
    chip: str | None = None
    device: str | None = None
    compile_flags: tuple[str, ...] = ()
    run_flags: tuple[str, ...] = ()


IREE = "IREE"


class Toolchain(Struct, frozen=True, kw_only=True):
    # Another only in imported history.
    project: str = IREE
    version: str
    commit: str | None = None
    build: str | None = None
    # What --iree would install it by. A release's own stamp names the nightly that it came from.
    release: str | None = None
    # Tells one local build from the next, as they name no version.
    fingerprint: str | None = None
    date: Moment | None = None
    author: str | None = None
    message: str | None = None

    @property
    def identity(self) -> tuple[str, str | None]:
        return self.build or self.version, self.commit or self.fingerprint


class Source(Struct, frozen=True, kw_only=True):
    prefix: str
    origin: str
    revision: str | None = None
    arguments: tuple[str, ...] = ()
    listing: tuple[CaseId, ...] = ()


class Selection(Struct, frozen=True, kw_only=True):
    sources: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    named_exactly: tuple[CaseId, ...] = ()
    # Of the cases that all this came to, in every shard.
    digest: str | None = None


class Shard(Struct, frozen=True, kw_only=True):
    """Part `index` of `count`, from 1. `cases` is the whole selection, of all parts."""

    index: int
    count: int
    cases: tuple[CaseId, ...]


class Host(Struct, frozen=True, kw_only=True):
    system: str
    machine: str
    cores: int
    memory: int
    jobs: int


class RunHeader(Struct, frozen=True, kw_only=True):
    """The part of a run that stays small however many cases it has."""

    format: int
    id: str
    complete: bool = True
    config: Config
    toolchain: Toolchain
    started: Moment = datetime.fromtimestamp(0, UTC)
    finished: Moment | None = None
    target: Target | None = None
    arguments: tuple[str, ...] = ()
    host: Host | None = None
    packages: dict[str, str] = {}
    # The ids of the shards that this run was merged from, by their numbers.
    merged_from: dict[int, str] = {}
    # The ids of earlier records of this same run, which no longer count.
    supersedes: tuple[str, ...] = ()

    @property
    def order(self) -> tuple[datetime, datetime, str]:
        return self.toolchain.date or self.started, self.started, self.id

    @property
    def compile_only(self) -> bool:
        return self.config.name.endswith(COMPILE_ONLY)

    def unlike(self, other: "RunHeader") -> str | None:
        """Why results of the two cannot be parts of one run."""
        mine, theirs = self._essentials(), other._essentials()
        differing = (name for name in mine if mine[name] != theirs.get(name, mine[name]))
        return next((f"{name} ({mine[name]} and {theirs[name]})" for name in differing), None)

    def _essentials(self) -> dict[str, str]:
        target = self.target or Target(backend="")
        parts = {
            "toolchains": tuple(
                dict.fromkeys((*self.toolchain.identity, self.toolchain.fingerprint))
            ),
            "configurations": (self.config.name,),
            "flags, tolerances, limits or expectations": (self.config.digest,),
            "targets": (target.backend, target.chip, target.device),
            "libraries": tuple(f"{name} {number}" for name, number in self.packages.items()),
        }
        return {name: " ".join(filter(None, words)) for name, words in parts.items()}


COMPILE_ONLY = ".compile-only"


class Run(RunHeader, frozen=True, kw_only=True):
    selection: Selection = Selection()
    sources: tuple[Source, ...] = ()
    # Never in history: a shard is merged first.
    shard: Shard | None = None
    results: tuple[Result, ...]

    @property
    def header(self) -> RunHeader:
        return RunHeader(**{name: getattr(self, name) for name in RunHeader.__struct_fields__})

    def _essentials(self) -> dict[str, str]:
        return {**super()._essentials(), "selections": self.selection.digest or ""}
