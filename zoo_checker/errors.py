"""The ways in which checking stops short. Only `IreeFailure` is held against IREE."""

import os
import shutil
from dataclasses import dataclass

from zoo_checker.results import Cause, Mismatch, Reason

TRY_OTHER_INPUTS = "Give it other inputs, by --input or as stored data"


class SetupError(Exception):
    """The run cannot start. The message is for the user."""


class UsageError(SetupError):
    """The options are wrong in themselves, or contradict each other."""


class NotChecked(Exception):
    """One case cannot be judged, through no fault of IREE's."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class InputsRejected(NotChecked):
    """The reference has the model, but no usable answer to these inputs. Others may do."""


class NoAnswer(NotChecked):
    """A helper of ours was cut short, which says nothing about the model or its inputs."""


@dataclass
class IreeFailure(Exception):
    cause: Cause
    signature: str
    message: str
    signal: str | None = None
    mismatch: Mismatch | None = None
    rejected: str | None = None


class Stopped(BaseException):
    """The run is ending, so the work in hand is abandoned."""


def os_error_words(error: OSError) -> str:
    where = f"{error.filename}: " if error.filename else ""
    return f"{where}{error.strerror or error}"


def lack_of_threads(error: Exception) -> str | None:
    """Says so if the error is that, for which Python has no type of its own."""
    is_that = isinstance(error, RuntimeError) and "can't start new thread" in str(error)
    return "this machine allows no more threads; raise ulimit -u or lower -j" if is_that else None


def require_git(purpose: str) -> None:
    """Before GitPython is imported, which would fail."""
    if not shutil.which(os.environ.get("GIT_PYTHON_GIT_EXECUTABLE", "git")):
        raise SetupError(f"{purpose} needs git, which is not on the PATH")
