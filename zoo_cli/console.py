"""Results go to stdout; logs and progress to stderr."""

import logging
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from report.wording import printable
from zoo_app import LOGGERS

if TYPE_CHECKING:
    from report.history.store import History

logger = logging.getLogger(__name__)


# Why results that were to be printed were not.
lost_output: list[str] = []
_PREFIXES = {logging.WARNING: "Warning: ", logging.ERROR: "Error: ", logging.CRITICAL: "Error: "}


class _StderrHandler(logging.Handler):
    """Looks up sys.stderr each time, as the progress display replaces it while it runs."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = _PREFIXES.get(record.levelno, "")
        # With stderr gone there is nobody to tell, and the run can still be recorded.
        with suppress(OSError, AttributeError):
            sys.stderr.write(f"{prefix}{printable(record.getMessage())}\n")


class _LogFile(logging.FileHandler):
    """On a full disk, gives up with one warning in place of a traceback for every line."""

    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802 - logging's name
        self.setLevel(logging.CRITICAL + 1)
        logger.warning(
            "Cannot write %s (%s); going on without it", self.baseFilename, sys.exception()
        )


def start_logging(level: str, file: Path | None) -> None:
    handlers: list[logging.Handler] = [_StderrHandler()]
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        handlers.append(_LogFile(file, encoding="utf-8"))
        handlers[-1].setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    # Only our own loggers: those of git and httpx print URLs with their credentials.
    for package in ("zoo_cli", *LOGGERS):
        ours = logging.getLogger(package)
        ours.setLevel(level.upper())
        ours.handlers = handlers


def show(lines: Iterable[str]) -> None:
    """Prints lines. If stdout is closed, full or no longer read, the work goes on without it."""
    for line in lines:
        _write(f"{printable(line)}\n", flush=False)
    _write("", flush=True)


def _write(text: str, *, flush: bool) -> None:
    try:
        print(text, end="", flush=flush)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # `| head` has seen enough, which is nothing to report.
        if not isinstance(error, BrokenPipeError):
            lost_output.append(f"cannot write to stdout: {error.strerror}")


def complain(message: str) -> None:
    """For what decides the exit status, and so shows at every log level."""
    logger.log(max(logging.ERROR, logger.getEffectiveLevel()), "%s", message)


def complain_about(history: "History") -> bool:
    """Names each history file that could not be read. True if there is one."""
    for problem in history.problems.values():
        complain(problem)
    return bool(history.problems)
