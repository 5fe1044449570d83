"""Writes files so that a reader, or a crash, never meets half of one."""

import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

from report.errors import ReportError

# Whole, or piece by piece.
Content = bytes | Iterable[bytes]


def write_atomically(
    path: Path, content: Content, *, durable: bool = False, keep_mode: bool = False
) -> None:
    """With `durable`, the content also survives a power cut."""
    partial = path.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.writelines(pieces(content))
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


def write_output(path: Path, content: Content) -> None:
    """For a file that the user names, which may be a link, a pipe or /dev/stdout."""
    if path.is_symlink() or (path.exists() and not path.is_file()):
        try:
            with path.open("wb") as file:
                file.writelines(pieces(content))
        except OSError as error:
            raise _unwritable(path, error) from error
    else:
        write_atomically(path, content)


def pieces(content: Content) -> Iterable[bytes]:
    return [content] if isinstance(content, bytes) else content


def _unwritable(path: Path, error: OSError) -> ReportError:
    return ReportError(f"cannot write {path}: {error.strerror}")
