"""Writes files so that a reader, or a crash, never meets half of one."""

import os
import secrets
import shutil
from pathlib import Path

from report.errors import ReportError


def write_atomically(
    path: Path, content: bytes, *, durable: bool = False, keep_mode: bool = False
) -> None:
    """With `durable`, the content also survives a power cut."""
    partial = path.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            if keep_mode:
                shutil.copymode(path, partial)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error) from error


def write_output(path: Path, content: bytes) -> None:
    """For a file that the user names, which may be a link, a pipe or /dev/stdout."""
    if path.is_symlink() or (path.exists() and not path.is_file()):
        try:
            path.write_bytes(content)
        except OSError as error:
            raise _unwritable(path, error) from error
    else:
        write_atomically(path, content)


def _unwritable(path: Path, error: OSError) -> ReportError:
    return ReportError(f"cannot write {path}: {error.strerror}")
