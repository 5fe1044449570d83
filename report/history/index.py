"""The index: results of folding history, kept beside it so that a run need not read it all.

It is only a cache. An item that is missing, damaged or from another Zoo Runner is made again, and
one that cannot be written is done without.
"""

import gc
import hashlib
import io
import logging
import pickle
import sys
import time
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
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
# Nothing takes as long to write, so a partial file of this age is a killed writer's.
_ABANDONED_SECONDS = 3600


class Index:
    def __init__(self, history_folder: Path) -> None:
        self.folder = history_folder / FOLDER

    def get(self, name: str) -> Any:
        """Returns the item, or None."""
        with suppress(OSError):
            content = memoryview((self.folder / name).read_bytes())
            seal = _seal(name, content[_SEAL_BYTES:])
            if content[:_SEAL_BYTES] == seal:
                with without_collecting(), suppress(pickle.UnpicklingError):
                    return _Unpickler(io.BytesIO(content[_SEAL_BYTES:])).load()
        return None

    def put(self, name: str, item: object) -> None:
        content = io.BytesIO()
        pickler = pickle.Pickler(content, pickle.HIGHEST_PROTOCOL)
        pickler.dispatch_table = dict.fromkeys(_DECODERS, _encoded)
        with without_collecting():
            pickler.dump(item)
        try:
            # For a history folder that is itself kept in git.
            if not (self.folder / ".gitignore").exists():
                write_atomically(self.folder / ".gitignore", b"*\n")
            written = content.getvalue()
            write_atomically(self.folder / name, [_seal(name, memoryview(written)), written])
        except ReportError as error:
            logger.debug("Going on without the index: %s", error)

    def names(self, prefix: str) -> list[str]:
        return [path.name for path in self.folder.glob(f"{prefix}*")]

    def discard(self, names: Collection[str]) -> None:
        """Removes these items, and what killed writers have left."""
        with suppress(OSError):
            for name in names:
                (self.folder / name).unlink(missing_ok=True)
            for partial in self.folder.glob(".*.partial"):
                if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                    partial.unlink()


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


_SEAL_BYTES = len(fingerprint())


def _seal(name: str, content: memoryview) -> bytes:
    return fingerprint(code_version(), name, len(content), zlib.crc32(content)).encode()


@cache
def code_version() -> str:
    """Changes with anything but history that could change an item or a page."""
    files = (file for part in _OUR_CODE for file in sorted((_ROOT / part).rglob("*.*")))
    code = [zlib.crc32(file.read_bytes()) for file in files if file.suffix != ".pyc"]
    return fingerprint(code, sys.version_info[:2], [version(name) for name in _LIBRARIES])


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
