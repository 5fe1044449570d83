"""The history folder: one immutable file a run, and each log once."""

import filecmp
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from glob import glob
from itertools import accumulate
from pathlib import Path

from report.analysis.standing import (
    Standing,
    StandingOnDisk,
    advance,
    departed_from,
    standing_after,
)
from report.errors import ReportError
from report.files import write_atomically
from report.history.checkpoints import Checkpoints
from report.history.formats import ReadText, encode_run, read_lazily, read_run
from report.history.index import Index, without_collecting
from report.history.parts import WHOLE, WHOLE_UP_TO_BYTES, Part, parts_of_series
from report.history.run_files import KnownFiles, stamp_of
from zoo_checker.locking import SHARED, folder_locked
from zoo_checker.results import Run, RunHeader, TextId, text_id

logger = logging.getLogger(__name__)

# No configuration's name can start with an underscore.
_TEXTS = "_logs"
_PRUNED = "_pruned"
# A smaller history is read in a moment, and gets no index.
INDEX_FROM_BYTES = 4 << 20
# The index keeps the standings after the newest runs, and after every so many of the older ones.
_NEWEST_STANDINGS, _STANDING_EVERY = 4, 32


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
        is_large = size > WHOLE_UP_TO_BYTES
        header = read_lazily(path).header if is_large else read_run(path, RunHeader)
        return StoredRun(path, header, size)

    def read(self, part: Part = WHOLE) -> Run:
        is_large = self.size > WHOLE_UP_TO_BYTES
        return part.of(read_lazily(self.path, part.has) if is_large else read_run(self.path, Run))


def is_sound_log(path: Path) -> bool:
    """Whether the file is there, and has the content that its name is the hash of."""
    return path.is_file() and text_id(path.read_bytes().decode(errors="replace")) == path.stem


class History:
    """A file that cannot be read is left alone and listed in `problems`; the rest still serve."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.problems: dict[Path, str] = {}
        # Files that only repeat another, byte for byte.
        self.copies: list[Path] = []
        # None until the folder is found large enough for one.
        self.index: Index | None = None
        self._known: dict[Path, StoredRun] = {}
        self._known_files: KnownFiles | None = None
        self._listed: tuple[object, list[StoredRun]] = None, []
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
        names = sorted(glob("[!._]*/[!.]*.json", root_dir=self.folder))  # noqa: PTH207 - quicker
        if self._listed[0] != (names, len(self.problems)):
            files = self._files([self.folder / name for name in names])
            self._listed = (names, len(self.problems)), files
        return list(self._listed[1])

    def _files(self, paths: list[Path]) -> list[StoredRun]:
        if self.index is None and _hold_more_than(INDEX_FROM_BYTES, paths):
            self.index, self._known = Index(self.folder), {}
            self._known_files = KnownFiles(self.index)
        found: dict[str, StoredRun] = {}
        every = list(filter(None, map(self._stored, paths)))
        if self._known_files:
            self._known_files.save()
        # Of two files with one run, that with the run's own name counts.
        for stored in sorted(every, key=lambda stored: stored.path != self.path_of(stored.header)):
            first, path = found.setdefault(stored.header.id, stored), stored.path
            if first.path != path and not filecmp.cmp(first.path, path, shallow=False):
                self.problems[path] = f"{path} repeats the run in {first.path}"
            elif first.path != path and path not in self.copies:
                logger.warning("%s is a copy of %s, and is ignored", path, first.path)
                self.copies.append(path)
        return [stored for stored in every if found[stored.header.id] is stored]

    def series(self) -> dict[str, list[StoredRun]]:
        """Each configuration's runs, oldest compiler first."""
        files = sorted(self.files(), key=lambda run: (run.header.config.name, run.header.order))
        superseded = {earlier for stored in files for earlier in stored.header.supersedes}
        series: dict[str, list[StoredRun]] = {}
        for stored in files:
            if stored.header.id not in superseded:
                series.setdefault(stored.header.config.name, []).append(stored)
        return series

    def standing(self, stored_runs: list[StoredRun]) -> Standing:
        """Returns the standing after these runs. A check asks twice, so the last answer is kept."""
        if self._folded[0] != stored_runs:
            parts = parts_of_series([stored.size for stored in stored_runs])
            with without_collecting():
                standing = (
                    self._in_parts(stored_runs, parts) if parts[1:] else self._whole(stored_runs)
                )
            self._folded = stored_runs, standing
        return self._folded[1]

    def _in_parts(self, stored_runs: list[StoredRun], parts: list[Part]) -> Standing:
        standing = StandingOnDisk()
        for part in parts:
            standing.update(folded := standing_after(self.load(stored_runs, part)))
            standing.departed = {**standing.departed, **departed_from(folded)}
        return standing

    def _whole(self, stored_runs: list[StoredRun]) -> Standing:
        """Goes on from the latest standing that the index has."""
        saved = self.checkpoints("standing", stored_runs)
        done, found = saved.latest(len(stored_runs)) if saved else (0, None)
        standing: Standing = {} if found is None else found
        for count in range(done + 1, len(stored_runs) + 1):
            for run in self.load([stored_runs[count - 1]]):
                standing = advance(standing, run)
            if count % _STANDING_EVERY == 0 or count == len(stored_runs):
                self.save_standing(stored_runs[:count], standing)
        return standing

    def checkpoints(self, kind: str, stored_runs: list[StoredRun]) -> Checkpoints | None:
        """Returns the index's states of one kind for these runs of a series, if it can have any."""
        digests = [stored.digest for stored in stored_runs]
        if not (self.index and digests and all(digests)):
            return None
        return Checkpoints(self.index, kind, stored_runs[0].header.config.name, digests)

    def are_sound(self, stored_runs: list[StoredRun]) -> bool:
        """A state is saved only then, since whoever finds it will not read these files."""
        return not self.problems or not any(run.path in self.problems for run in stored_runs)

    def save_standing(self, stored_runs: list[StoredRun], standing: Standing) -> None:
        """Gives the index the standing after these runs, and drops those that it needs no more."""
        if not (
            self.are_sound(stored_runs) and (saved := self.checkpoints("standing", stored_runs))
        ):
            return
        saved.save(len(stored_runs), standing)
        whole = self.series().get(stored_runs[0].header.config.name, [])
        if of_all := self.checkpoints("standing", whole):
            newest = range(len(whole), len(whole) - _NEWEST_STANDINGS, -1)
            of_all.keep_only([*newest, *range(0, len(whole), _STANDING_EVERY)])

    def forget_standing(self) -> None:
        self._folded = [], {}

    def load(self, stored_runs: list[StoredRun], part: Part = WHOLE) -> Iterator[Run]:
        """One run at a time, since a year of them does not fit in memory."""
        for stored in stored_runs:
            try:
                yield stored.read(part)
            except ReportError as error:
                self.problems[stored.path] = str(error)

    def text(self, name: TextId) -> str | None:
        path = self.text_path(name)
        return path.read_bytes().decode(errors="replace") if path.is_file() else None

    def note_pruned(self, paths: list[Path]) -> None:
        """So that they do not come back from a branch, another clone, or an import."""
        listing = "".join(f"{path.relative_to(self.folder)}\n" for path in paths)
        note = self.folder / _PRUNED / f"{text_id(listing)}.txt"
        write_atomically(note, listing.encode(), durable=True)

    def pruning_notes(self) -> list[Path]:
        return sorted(self.folder.glob(f"{_PRUNED}/*.txt"))

    def pruned(self) -> set[Path]:
        listings = (note.read_text(encoding="utf-8") for note in self.pruning_notes())
        return {self.folder / line for listing in listings for line in listing.splitlines()}

    def remove_pruned(self) -> None:
        """But not a log that some later run has come to refer to again."""
        pruned = self.pruned()
        going = [stored for stored in self.files() if stored.path in pruned]
        superseded = {earlier for stored in going for earlier in stored.header.supersedes}
        # Superseded runs first: without its successor, one would count again.
        for stored in sorted(going, key=lambda stored: stored.header.id not in superseded):
            for copy in (copy for copy in self.copies if self._known[copy].header == stored.header):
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
        return self.folder / _TEXTS / name[:2] / f"{name}.txt"

    def _stored(self, path: Path) -> StoredRun | None:
        if path not in self._known and path not in self.problems:
            try:
                self._known[path] = self._read_header(path)
            except ReportError as error:
                self.problems[path] = str(error)
        return None if path in self.problems else self._known[path]

    def _read_header(self, path: Path) -> StoredRun:
        known = self._known_files
        if known is None or not (stamp := stamp_of(path)):
            return StoredRun.at(path)
        digest = known.digest_of(path, stamp)
        header = known.header_of(digest) or StoredRun.at(path).header
        known.add(digest, header)
        return StoredRun(path, header, stamp[0], digest)


def _hold_more_than(most_bytes: int, paths: list[Path]) -> bool:
    sizes = (sum(stamp_of(path)[:1]) for path in paths)
    return any(total > most_bytes for total in accumulate(sizes))
