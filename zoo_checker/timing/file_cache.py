"""Gives two builds the same chances in the system's file cache.

How a program's files lie in memory depends on how they were written, and on luck. Two copies of one
compiler can differ by a tenth in time and in resident memory for that alone. Reading both afresh
before each round takes away the first cause, and makes the second a part of the noise.
"""

import os
import random
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

_CHUNK_BYTES = 1 << 20
# Anything smaller is a script or a launcher.
_LEAST_BYTES = 1 << 18


def unshared_files(base: Iterable[Path], new: Iterable[Path]) -> list[Path]:
    """Returns the programs and libraries that only one side has."""
    if not hasattr(os, "posix_fadvise"):
        return []
    one, other = (
        {(status.st_dev, status.st_ino): path for path, status in _large(side)}
        for side in (base, new)
    )
    return [(one | other)[inode] for inode in one.keys() ^ other.keys()]


def read_afresh(files: Sequence[Path]) -> None:
    forget(files)
    for path in random.sample(files, len(files)):
        with suppress(OSError), path.open("rb", buffering=0) as file:
            while file.read(_CHUNK_BYTES):
                pass


def forget(files: Sequence[Path]) -> None:
    """Drops them from the cache, except for the pages that a running process uses."""
    for path in files:
        with suppress(OSError), path.open("rb") as file:
            # What has just been built cannot be dropped before it is on disk.
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _large(paths: Iterable[Path]) -> list[tuple[Path, os.stat_result]]:
    found = ((path, path.stat()) for path in paths if path.is_file())
    return [(path, status) for path, status in found if status.st_size >= _LEAST_BYTES]
