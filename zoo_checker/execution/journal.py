"""Results on disk as soon as they exist, from which a run that died can be resumed."""

import io
import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from threading import Lock

import msgspec
from msgspec.structs import replace

from zoo_checker.execution.run_folder import RunFolder
from zoo_checker.execution.task import Outcome
from zoo_checker.results import UNFINISHED, CaseId, Result, Run, TextId, text_id

logger = logging.getLogger(__name__)

_HEADING, _RESULTS = "heading.json", "results.jsonl"


class Heading(msgspec.Struct, frozen=True, kw_only=True):
    # Without results.
    run: Run
    command: tuple[str, ...]
    directory: str
    # Of the configuration less its expectations, which the run itself may update.
    settings_digest: str
    # Whether a password or a token was left out of `command`.
    lacks_credentials: bool = False
    # The fingerprint of IREE's tools, which a rebuild changes though their version stays.
    tools: str | None = None


def read_heading(run_folder: Path) -> Heading | None:
    try:
        return msgspec.json.decode((run_folder / "journal" / _HEADING).read_bytes(), type=Heading)
    except (OSError, msgspec.DecodeError):
        return None


class Journal:
    """Logs wait in files, so that memory does not grow with them. Safe for several threads."""

    def __init__(self, run_folder: RunFolder) -> None:
        self.run_folder = run_folder
        self._folder = run_folder.path / "journal"
        self._folder.mkdir(exist_ok=True)
        self._lock = Lock()
        self._open = True
        self._unwritten: dict[TextId, str] = {}
        self.results = dict(self._finished_earlier())

    def begin(self, heading: Heading) -> None:
        partial = self._folder / f"{_HEADING}.partial"
        with partial.open("wb") as file:
            file.write(msgspec.json.encode(heading))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(self._folder / _HEADING)

    def add(self, outcome: Outcome) -> bool:
        """False if the journal was closed first."""
        with self._lock:
            if self._open:
                self.results[outcome.result.case] = outcome.result
                self._write(outcome)
            return self._open

    def close(self) -> None:
        with self._lock:
            self._open = False

    def text(self, name: TextId) -> str:
        return self._unwritten.get(name) or self._path_of(name).read_bytes().decode()

    def without_lost_texts(self, result: Result) -> Result:
        """Drops a result's references to logs that are gone, as with a removed work folder."""
        if all(name in self._unwritten or self._path_of(name).is_file() for name in result.texts):
            return result
        attempts = tuple(replace(attempt, log=None) for attempt in result.attempts)
        notes = (*result.notes, "its log was removed from the work folder during the run")
        return replace(result, log=None, commands=None, attempts=attempts, notes=notes)

    def _path_of(self, name: TextId) -> Path:
        return self._folder / f"{name}.txt"

    def _write(self, outcome: Outcome) -> None:
        try:
            for text in outcome.texts:
                self._path_of(text_id(text)).write_bytes(text.encode())
            with (self._folder / _RESULTS).open("ab") as lines:
                # The line break comes first, and so also ends a line that a crash cut short.
                lines.write(b"\n" + msgspec.json.encode(outcome.result))
        except OSError as error:
            # History may be on another disk, so the run goes on from memory.
            logger.debug("Cannot write the journal in %s: %s", self._folder, error)
            self._unwritten.update({text_id(text): text for text in outcome.texts})

    def _finished_earlier(self) -> Iterator[tuple[CaseId, Result]]:
        """After a power cut a line or a log may be torn; that case is then checked again."""
        path = self._folder / _RESULTS
        with path.open("rb") if path.exists() else io.BytesIO() as lines:
            for line in lines:
                with suppress(msgspec.DecodeError, OSError, UnicodeDecodeError):
                    result = msgspec.json.decode(line, type=Result)
                    is_whole = all(text_id(self.text(name)) == name for name in result.texts)
                    if is_whole and result.reason not in UNFINISHED:
                        yield result.case, result
