"""The words that a result is made of."""

from enum import StrEnum


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    ERROR = "error"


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


class ZooFile(StrEnum):
    """Which of the zoo's files a case was checked from."""

    ARCHIVE = "archive"
    MODEL = "model"


class SecondOpinion(StrEnum):
    """With whom the reference runtime agrees, where IREE differs from stored outputs."""

    REFERENCE = "reference"
    IREE = "iree"
    NEITHER = "neither"
    UNAVAILABLE = "unavailable"
