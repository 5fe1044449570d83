"""Results on disk as soon as they exist."""

import logging
from pathlib import Path
from threading import Lock

import msgspec

from zoo_checker.execution.pipeline import Outcome
from zoo_checker.results import CaseId, Result, TextId, text_id

logger = logging.getLogger(__name__)


class Journal:
    """Logs wait in files, so that memory does not grow with them. Safe for several threads."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = Lock()
        self._open = True
        self._results: dict[CaseId, Result] = {}
        self._unwritten: dict[TextId, str] = {}
        folder.mkdir(parents=True, exist_ok=True)

    def add(self, outcome: Outcome) -> bool:
        """False if the journal was closed first."""
        with self._lock:
            if self._open:
                self._results[outcome.result.case] = outcome.result
                self._write(outcome)
            return self._open

    def close(self) -> dict[CaseId, Result]:
        with self._lock:
            self._open = False
            return self._results

    def text(self, name: TextId) -> str:
        return self._unwritten.get(name) or (self._folder / f"{name}.txt").read_bytes().decode()

    def _write(self, outcome: Outcome) -> None:
        try:
            for text in outcome.texts:
                (self._folder / f"{text_id(text)}.txt").write_bytes(text.encode())
            with (self._folder / "results.jsonl").open("ab") as lines:
                lines.write(msgspec.json.encode(outcome.result) + b"\n")
        except OSError as error:
            # History may be on another disk, so the run goes on from memory.
            logger.debug("Cannot write the journal in %s: %s", self._folder, error)
            self._unwritten.update({text_id(text): text for text in outcome.texts})
