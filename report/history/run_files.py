"""Lists the run files of a history folder with their headers, which the index remembers."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from report.history.index import Index
from zoo_checker.results import RunHeader

_NAME = "run-files"
_HASHING_THREADS = 3

# What a file's status says of its content.
Stamp = tuple[int, ...]
_decode = msgspec.json.Decoder(list[tuple[Stamp, str, RunHeader]]).decode


def stamp_of(path: str | Path) -> Stamp:
    """Returns a value that changes whenever the file does. Empty if there is no file."""
    try:
        status = os.stat(path)  # noqa: PTH116 - twice as quick, and there are thousands
    except OSError:
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


@dataclass
class KnownFiles:
    """The headers of run files by their content, and the content by the files' stamps."""

    index: Index
    _digests: dict[Stamp, str] = field(default_factory=dict)
    _headers: dict[str, RunHeader] = field(default_factory=dict)
    _seen: dict[Stamp, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # As one document, since every command reads them all.
        for stamp, digest, header in _decode(self.index.get(_NAME) or b"[]"):
            self._digests[stamp], self._headers[digest] = digest, header

    def identify(self, paths: Sequence[Path]) -> Iterator[tuple[int, str]]:
        """Yields each file's size and digest. The digest is empty if the file cannot be read.

        A fresh checkout has new stamps, and its files are then hashed but not parsed.
        """
        stamps = list(map(stamp_of, paths))
        new = [p for p, stamp in zip(paths, stamps, strict=True) if stamp not in self._digests]
        # Hashing lets other threads run, so the caller can parse one file meanwhile.
        with ThreadPoolExecutor(_HASHING_THREADS) as threads:
            hashed = threads.map(_digest_of, new)
            for stamp in stamps:
                digest = self._digests.get(stamp) or next(hashed)
                if stamp and digest:
                    self._seen[stamp] = digest
                    yield stamp[0], digest
                else:
                    yield 0, ""

    def header_of(self, digest: str) -> RunHeader | None:
        return self._headers.get(digest)

    def add(self, digest: str, header: RunHeader) -> None:
        self._headers[digest] = header

    def save(self) -> None:
        if self._seen != self._digests:
            self._digests = dict(self._seen)
            known = [(s, d, self._headers[d]) for s, d in self._seen.items() if d in self._headers]
            self.index.put(_NAME, msgspec.json.encode(known))


def _digest_of(path: Path) -> str:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()[:24]
    except OSError:
        return ""


def run_file_names(folder: Path, problems: dict[Path, str]) -> list[tuple[str, str]]:
    """Returns the folder and the name of each, in order. Adds to `problems` what it cannot list."""
    series = (n for n in _names_in(folder, problems) if n[0] != "_" and n != "lost+found")
    return [(s, n) for s in series for n in _names_in(folder / s, problems) if n.endswith(".json")]


def _names_in(folder: Path, problems: dict[Path, str]) -> list[str]:
    try:
        names = os.listdir(folder)  # noqa: PTH208 - several times as quick
    except NotADirectoryError:
        return []
    except OSError as error:
        # A link that leads nowhere may be to a disk that is not mounted.
        if not isinstance(error, FileNotFoundError) or folder.is_symlink():
            problems[folder] = f"cannot read {folder}: {error.strerror}"
        return []
    return sorted(name for name in names if not name.startswith("."))
