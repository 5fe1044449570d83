"""The history folder: one immutable file a run, and each log once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from report.errors import ReportError
from report.files import write_atomically
from report.history.formats import encode_run, read_run
from zoo_checker.results import Run, RunHeader, TextId

# No configuration's name can start with an underscore.
_TEXTS = "_logs"

ReadText = Callable[[TextId], str]


@dataclass(frozen=True)
class StoredRun:
    path: Path
    header: RunHeader


class History:
    """A file that cannot be read is left alone and listed in `problems`; the rest still serve."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.problems: dict[Path, str] = {}
        self._headers: dict[Path, RunHeader] = {}

    def append(self, run: Run, read_text: ReadText) -> Path:
        # Logs first, so that a run never refers to one that is missing.
        for name in {name for result in run.results for name in result.texts}:
            path = self._text_path(name)
            if not (path.exists() and path.stat().st_size):
                write_atomically(path, read_text(name).encode())
        path = self.folder / run.config.name / f"{run.id}.json"
        if path.exists():
            raise ReportError(f"{path} exists already, and a recorded run is never replaced")
        write_atomically(path, encode_run(run), durable=True)
        return path

    def series(self) -> dict[str, list[StoredRun]]:
        """Each configuration's runs, oldest compiler first."""
        series: dict[str, list[StoredRun]] = {}
        first_seen: dict[str, Path] = {}
        for path in sorted(self.folder.glob("[!._]*/[!.]*.json")):
            if header := self._header(path):
                if first_seen.setdefault(header.id, path) == path:
                    series.setdefault(header.config.name, []).append(StoredRun(path, header))
                else:
                    self.problems[path] = f"{path} repeats the run in {first_seen[header.id]}"
        return {
            name: sorted(series[name], key=lambda stored: stored.header.order)
            for name in sorted(series)
        }

    def load(self, stored_runs: list[StoredRun]) -> Iterator[Run]:
        """One run at a time, since a year of them does not fit in memory."""
        for stored in stored_runs:
            try:
                yield read_run(stored.path, Run)
            except ReportError as error:
                self.problems[stored.path] = str(error)

    def text(self, name: TextId) -> str | None:
        path = self._text_path(name)
        return path.read_bytes().decode(errors="replace") if path.is_file() else None

    def _text_path(self, name: TextId) -> Path:
        return self.folder / _TEXTS / name[:2] / f"{name}.txt"

    def _header(self, path: Path) -> RunHeader | None:
        if path not in self._headers and path not in self.problems:
            try:
                self._headers[path] = read_run(path, RunHeader)
            except ReportError as error:
                self.problems[path] = str(error)
        return None if path in self.problems else self._headers[path]
