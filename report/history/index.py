"""The index: results of folding history, kept beside it so that a run need not read it all.

It is only a cache. An item that is missing, damaged or from another Zoo Runner is made again, and
one that cannot be written is done without.
"""

import gc
import hashlib
import io
import logging
import pickle
import sqlite3
import sys
import weakref
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata
from itertools import starmap
from pathlib import Path
from typing import Any

import msgspec

from report.errors import ReportError
from report.files import write_atomically
from zoo_checker.results import Result, RunHeader, Selection

logger = logging.getLogger(__name__)

FOLDER = ".index"
_ROOT = Path(__file__).parents[2]
_OUR_CODE = ("report", "site_templates", "zoo_checker/results")
_LIBRARIES = ("jinja2", "msgspec", "numpy", "plotly")
# As JSON they are several times as quick as pickle's own way.
_DECODERS = {kind: msgspec.json.Decoder(kind).decode for kind in (Result, RunHeader, Selection)}
# The folder may come from a cache that others can write to, so only these can be unpickled.
_MODULES_OF_RECORDS = (
    "report.analysis.",
    "report.site.run_lists",
    "report.site.script_data",
    "report.site.trends",
    "report.views.briefs",
    "report.views.folding",
    "report.views.run_figures",
    "report.views.series",
    "report.views.tracks",
    "zoo_checker.results.differences",
    "zoo_checker.results.kinds",
)
_OTHER_NAMES = {
    ("array", "_array_reconstructor"),
    ("array", "array"),
    ("collections", "Counter"),
    ("collections", "defaultdict"),
    (__name__, "_decoded"),
    *((kind.__module__, kind.__name__) for kind in _DECODERS),
}
_FILE = "index.sqlite"
# Items are large, and so are the pages. Seals show what a power cut has torn, so nothing needs to
# wait for the disk.
_SET_UP = """
PRAGMA page_size = 65536;
PRAGMA synchronous = OFF;
PRAGMA secure_delete = OFF;
CREATE TABLE IF NOT EXISTS items (name TEXT PRIMARY KEY, seal TEXT, content BLOB);
"""
# In seconds, for another process that is writing.
_PATIENCE = 30
# After any other error, the file is taken for damaged.
_PASSING_ERRORS = ("SQLITE_BUSY", "SQLITE_FULL", "SQLITE_IOERR")

# A name, a version and a value.
Item = tuple[str, str, object]


class Index:
    """Items by name, in one SQLite file."""

    def __init__(self, history_folder: Path) -> None:
        self.folder = history_folder / FOLDER
        self._connection: sqlite3.Connection | None = None

    def get(self, name: str, version: str = "") -> Any:
        """Returns the item if it was put in with this version, or else None."""
        with self._shrugging_off_errors():
            query = "SELECT seal, CAST(content AS BLOB) FROM items WHERE name = ?"
            for seal, content in self._database().execute(query, (name,)).fetchall():
                if content and seal == _seal(name, version, content):
                    with without_collecting(), suppress(pickle.UnpicklingError):
                        return _Unpickler(io.BytesIO(content)).load()
        return None

    def put(self, name: str, item: object) -> None:
        self.put_all([(name, "", item)])

    def put_all(self, items: Iterable[Item]) -> None:
        """Writes all of them or none."""
        with self._shrugging_off_errors(), without_collecting(), self._database() as database:
            database.executemany("REPLACE INTO items VALUES (?, ?, ?)", starmap(_row, items))

    def names(self, prefix: str) -> list[str]:
        with self._shrugging_off_errors():
            query = "SELECT name FROM items WHERE name BETWEEN ? AND ?"
            rows = self._database().execute(query, (prefix, f"{prefix}\U0010ffff"))
            return [name for (name,) in rows]
        return []

    def discard(self, names: Iterable[str]) -> None:
        with self._shrugging_off_errors(), self._database() as database:
            database.executemany("DELETE FROM items WHERE name = ?", ((name,) for name in names))

    def _database(self) -> sqlite3.Connection:
        if self._connection is None:
            # For a history folder that is itself kept in git.
            if not (self.folder / ".gitignore").exists():
                write_atomically(self.folder / ".gitignore", b"*\n")
            database = sqlite3.connect(self.folder / _FILE, _PATIENCE, check_same_thread=False)
            weakref.finalize(self, database.close)
            database.executescript(_SET_UP)
            self._connection = database
        return self._connection

    @contextmanager
    def _shrugging_off_errors(self) -> Iterator[None]:
        try:
            yield
        # A damaged file can put any bytes into SQLite's messages.
        except (sqlite3.Error, UnicodeDecodeError, ReportError) as error:
            logger.debug("Going on without the index: %s", error)
            if not getattr(error, "sqlite_errorname", "").startswith(_PASSING_ERRORS):
                self._connection = None
                with suppress(OSError):
                    (self.folder / _FILE).unlink()


@contextmanager
def without_collecting() -> Iterator[None]:
    """Pauses the garbage collector. Records form no cycles, and the search grows with them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def fingerprint(*parts: object) -> str:
    """Returns a short hash of values whose `repr` is the same in every process."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _row(name: str, version: str, item: object) -> tuple[str, str, memoryview]:
    file = io.BytesIO()
    pickler = pickle.Pickler(file, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = dict.fromkeys(_DECODERS, _encoded)
    pickler.dump(item)
    content = file.getbuffer()
    return name, _seal(name, version, content), content


def _seal(name: str, version: str, content: bytes | memoryview) -> str:
    return fingerprint(code_version(), name, version, len(content), zlib.crc32(content))


@cache
def code_version() -> str:
    """Changes with anything but history that could change an item or a page."""
    files = (file for part in _OUR_CODE for file in sorted((_ROOT / part).rglob("*.*")))
    code = [zlib.crc32(file.read_bytes()) for file in files if file.suffix != ".pyc"]
    return fingerprint(code, sys.version_info[:2], [metadata.version(name) for name in _LIBRARIES])


def _encoded(record: Any) -> tuple[Any, ...]:
    return _decoded, (type(record), msgspec.json.encode(record))


def _decoded(kind: Any, content: bytes) -> Any:
    return _DECODERS[kind](content)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in _OTHER_NAMES:
            return super().find_class(module, name)
        if module.startswith(_MODULES_OF_RECORDS) and "." not in name:
            found = super().find_class(module, name)
            if isinstance(found, type) and found.__module__ == module:
                return found
        raise pickle.UnpicklingError(f"{module}.{name} is no record")
