"""Every file lock: for the work folder, history and the site. The system frees them if we die."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

SHARED, EXCLUSIVE = fcntl.LOCK_SH, fcntl.LOCK_EX


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Holds `path` against other threads and processes, by a lock file beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(path.name + ".lock").open("w") as lock:
        fcntl.flock(lock, EXCLUSIVE)
        yield


@contextmanager
def folder_locked(folder: Path, how: int = EXCLUSIVE) -> Iterator[None]:
    """Makes `folder` and holds it, without a lock file that would be published with it."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


def claim(folder: Path, *, wait: bool) -> int | None:
    """Makes `folder` ours until the descriptor is closed. None if it is another's, or gone."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except FileNotFoundError:
        return None
    if wait:
        fcntl.flock(descriptor, EXCLUSIVE)
    elif not try_lock(descriptor, EXCLUSIVE):
        os.close(descriptor)
        return None
    return descriptor


def try_lock(file: IO[bytes] | int, how: int) -> bool:
    """Takes the lock if that needs no waiting."""
    try:
        fcntl.flock(file, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def unlock(file: IO[bytes]) -> None:
    fcntl.flock(file, fcntl.LOCK_UN)
