"""The history folder: one immutable file a run, and each log once."""

import filecmp
import logging
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate, groupby
from operator import attrgetter
from pathlib import Path

from msgspec import structs

from report.analysis.standing import Standing
from report.errors import ReportError
from report.files import write_atomically
from report.history.formats import ReadText, encode_run, read_run
from report.history.index import Index
from report.history.parts import WHOLE, Part
from report.history.run_files import KnownFiles, run_file_names, stamp_of
from report.history.sorting import starts_beside_builds, superseded_ids
from report.history.standings import standing_of
from zoo_checker.locking import SHARED, folder_locked
from zoo_checker.results import Run, RunHeader, TextId, text_id

logger = logging.getLogger(__name__)

# No configuration's name can start with an underscore.
_TEXTS = "_logs"
_PRUNED = "_pruned"
# A smaller history is read in a moment, and gets no index.
INDEX_FROM_BYTES = 4 << 20
_series_name = attrgetter("header.config.name")


@dataclass(frozen=True)
class StoredRun:
    path: Path
    header: RunHeader
    size: int
    # Of the file's content. Only in a history that has an index.
    digest: str = field(default="", compare=False)

    @staticmethod
    def at(path: Path) -> "StoredRun":
        size = path.stat().st_size if path.exists() else 0
        return StoredRun(path, read_run(path, RunHeader), size)

    def read(self, part: Part = WHOLE) -> Run:
        return part.of(structs.replace(read_run(self.path, Run), sorts_as=self.header.sorts_as))

    def sorted_as(self, start: datetime) -> "StoredRun":
        header, digest = structs.replace(self.header, sorts_as=start), f"{self.digest} {start}"
        return StoredRun(self.path, header, self.size, self.digest and digest)

    def is_copy_of(self, other: "StoredRun") -> bool:
        """Byte for byte, or as --json has written the run."""
        with suppress(OSError, ReportError):
            return filecmp.cmp(self.path, other.path, shallow=False) or self.read() == other.read()
        return False


def start_of_build(runs: Sequence[StoredRun], run: RunHeader) -> int:
    """Returns the position from which all of `runs` have the same build as `run`."""
    start = len(runs)
    while start and runs[start - 1].header.toolchain.identity == run.toolchain.identity:
        start -= 1
    return start


def is_sound_log(path: Path) -> bool:
    """Whether the file is there, and has the content that its name is the hash of."""
    return path.is_file() and text_id(path.read_bytes().decode(errors="replace")) == path.stem


class History:
    """A file that cannot be read is left alone and listed in `problems`; the rest still serve."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.problems: dict[Path, str] = {}
        # Files that only repeat another.
        self.copies: list[Path] = []
        # None until the folder is found large enough for one.
        self.index: Index | None = None
        self._known: dict[Path, StoredRun] = {}
        self._known_files: KnownFiles | None = None
        self._listed: tuple[object, list[StoredRun]] = None, []
        self._paths: dict[tuple[str, str], Path] = {}
        self._series: dict[str, list[StoredRun]] | None = None
        self._folded: tuple[list[StoredRun], Standing] = [], {}

    def append(self, run: Run, read_text: ReadText) -> Path:
        path = self.path_of(run)
        with self.held(SHARED):
            # Logs first, so that a run never refers to one that is missing.
            for name in run.text_ids:
                log = self.text_path(name)
                if not is_sound_log(log):
                    write_atomically(log, read_text(name).encode())
            if path.exists():
                raise ReportError(f"{path} exists already, and a recorded run is never replaced")
            write_atomically(path, encode_run(run), durable=True)
        return path

    def path_of(self, run: RunHeader) -> Path:
        return self.folder / run.config.name / f"{run.id}.json"

    @contextmanager
    def held(self, how: int) -> Iterator[None]:
        """Locks the folder. Whoever removes files holds it alone, as new logs look unused."""
        with ExitStack() as stack:
            try:
                stack.enter_context(folder_locked(self.folder, how))
            except OSError as error:
                raise ReportError(f"cannot write in {self.folder}: {error.strerror}") from error
            yield

    def files(self) -> list[StoredRun]:
        """Every readable run, also the superseded ones."""
        names = run_file_names(self.folder, self.problems)
        if self._listed[0] != (names, len(self.problems)):
            for name in (name for name in names if name not in self._paths):
                self._paths[name] = self.folder.joinpath(*name)
            files = self._files([self._paths[name] for name in names])
            self._listed, self._series = ((names, len(self.problems)), files), None
        return list(self._listed[1])

    def _files(self, paths: list[Path]) -> list[StoredRun]:
        if self.index is None and _hold_more_than(INDEX_FROM_BYTES, paths):
            self.index, self._known = Index(self.folder), {}
            self._known_files = KnownFiles(self.index)
        self._read_headers([p for p in paths if p not in self._known and p not in self.problems])
        every = [self._known[path] for path in paths if path not in self.problems]
        if len({stored.header.id for stored in every}) == len(every):
            return every
        found: dict[str, StoredRun] = {}
        # Of two files with one run, that with the run's own name counts.
        for stored in sorted(every, key=lambda stored: stored.path != self.path_of(stored.header)):
            first, path = found.setdefault(stored.header.id, stored), stored.path
            if first.path != path and not stored.is_copy_of(first):
                self.problems[path] = f"{path} repeats the run in {first.path}"
            elif first.path != path and path not in self.copies:
                logger.warning("%s is a copy of %s, and is ignored", path, first.path)
                self.copies.append(path)
        return [stored for stored in every if found[stored.header.id] is stored]

    def series(self) -> dict[str, list[StoredRun]]:
        """Each configuration's runs, oldest compiler first."""
        files = self.files()
        if self._series is None:
            superseded = superseded_ids([stored.header for stored in files])
            by_name = groupby(sorted(files, key=_series_name), _series_name)
            series = ((name, self._in_order(list(runs), superseded)) for name, runs in by_name)
            self._series = {name: runs for name, runs in series if runs}
        return {name: list(runs) for name, runs in self._series.items()}

    def series_without(self, run: RunHeader) -> list[StoredRun]:
        """Returns the run's series as it was before the run, which may have moved others."""
        files = [s for s in self.files() if _series_name(s) == run.config.name]
        superseded = superseded_ids([stored.header for stored in files])
        return self._in_order([s for s in files if s.header.id != run.id], superseded)

    def _in_order(self, runs: list[StoredRun], superseded: set[str]) -> list[StoredRun]:
        moved = starts_beside_builds([stored.header for stored in runs], self.pruning_remarks)
        counting = (stored for stored in runs if stored.header.id not in superseded)
        placed = (s.sorted_as(start) if (start := moved.get(s.header.id)) else s for s in counting)
        return sorted(placed, key=attrgetter("header.order"))

    def chosen_series(self, name: str | None) -> dict[str, list[StoredRun]]:
        """Returns the series of that name, or with None all of them."""
        series = self.series()
        if name is not None and name not in series:
            known = ", ".join(series) or "nothing"
            raise ReportError(f"{self.folder} has no {name!r}, only {known}")
        return series if name is None else {name: series[name]}

    def standing(self, stored_runs: list[StoredRun]) -> Standing:
        """Returns the standing after these runs. A check asks twice, so the last answer is kept."""
        if self._folded[0] != stored_runs:
            self._folded = stored_runs, standing_of(self, stored_runs)
        return self._folded[1]

    def forget_standing(self) -> None:
        self._folded = [], {}

    def load(self, stored_runs: list[StoredRun], part: Part = WHOLE) -> Iterator[Run]:
        """One run at a time, since a year of them does not fit in memory."""
        for stored in stored_runs:
            try:
                yield stored.read(part)
            except ReportError as error:
                self.problems[stored.path] = str(error)

    def examine(self, stored_runs: list[StoredRun]) -> None:
        """Reads them whole, so that those damaged past their headers join `problems`."""
        deque(self.load(stored_runs), maxlen=0)

    def text(self, name: TextId) -> str | None:
        path = self.text_path(name)
        return path.read_bytes().decode(errors="replace") if path.is_file() else None

    def note_pruned(self, paths: list[Path], remarks: Sequence[str] = ()) -> None:
        """So that they do not come back from a branch, another clone, or an import."""
        # Also under the run's own name, which is where other clones have it.
        own = (self.path_of(self._known[path].header) for path in paths if path in self._known)
        names = (path.relative_to(self.folder) for path in dict.fromkeys([*paths, *own]))
        lines = [*names, *(f"# {remark}" for remark in remarks)]
        listing = "".join(f"{line}\n" for line in lines)
        note = self.folder / _PRUNED / f"{text_id(listing)}.txt"
        write_atomically(note, listing.encode(), durable=True)

    def pruning_notes(self) -> list[Path]:
        return sorted(self.folder.glob(f"{_PRUNED}/*.txt"))

    def pruned(self) -> set[Path]:
        return {self.folder / line for line in self._lines_of_notes() if line[:1] != "#"}

    def pruning_remarks(self) -> list[str]:
        return [line[2:] for line in self._lines_of_notes() if line[:1] == "#"]

    def _lines_of_notes(self) -> Iterator[str]:
        for note in self.pruning_notes():
            yield from note.read_text(encoding="utf-8", errors="replace").splitlines()

    def remove_pruned(self) -> None:
        """But not a log that some later run has come to refer to again."""
        files, pruned = self.files(), self.pruned()
        superseded = superseded_ids([stored.header for stored in files])
        going = [stored for stored in files if stored.path in pruned]
        # Superseded runs first: without its successor, one would count again.
        for stored in sorted(going, key=lambda stored: stored.header.id not in superseded):
            for copy in (c for c in self.copies if self._known[c].header.id == stored.header.id):
                copy.unlink(missing_ok=True)
            stored.path.unlink()
        logs = [path for path in self.text_files() if path in pruned]
        in_use = self.texts_of(self.files()) if logs else set()
        for path in logs if not self.problems else ():
            if path.stem not in in_use:
                path.unlink()

    def text_files(self) -> list[Path]:
        return sorted(self.folder.glob(f"{_TEXTS}/*/*.txt"))

    def texts_of(self, stored_runs: list[StoredRun]) -> set[TextId]:
        return {name for run in self.load(stored_runs) for name in run.text_ids}

    def text_path(self, name: TextId) -> Path:
        return self.folder / f"{_TEXTS}/{name[:2]}/{name}.txt"

    def _read_headers(self, paths: list[Path]) -> None:
        known = self._known_files
        contents = known.identify(paths) if known else [(0, "")] * len(paths)
        for path, (size, digest) in zip(paths, contents, strict=True):
            try:
                if known and digest:
                    header = known.header_of(digest) or read_run(path, RunHeader)
                    known.add(digest, header)
                    self._known[path] = StoredRun(path, header, size, digest)
                else:
                    self._known[path] = StoredRun.at(path)
            except ReportError as error:
                self.problems[path] = str(error)
        if known:
            known.save()


def _hold_more_than(most_bytes: int, paths: list[Path]) -> bool:
    sizes = (sum(stamp_of(path)[:1]) for path in paths)
    return any(total > most_bytes for total in accumulate(sizes))
