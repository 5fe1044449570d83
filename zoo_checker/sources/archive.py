"""Unpacks an archive that nobody has vouched for."""

import gzip
import lzma
import os
import stat
import tarfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from threading import Event
from typing import IO

from zoo_checker.errors import NotChecked, Stopped
from zoo_checker.lfs import refuse_pointer
from zoo_checker.results import Reason

MAX_UNPACKED_BYTES = 8 << 30
MAX_MEMBERS = 100_000
_CHUNK_BYTES = 1 << 20
_MAX_PADDING_CHUNKS = 64
_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    # Members that contradict each other, such as a file inside a file.
    FileExistsError,
    IsADirectoryError,
    NotADirectoryError,
    # zipfile's words for a password and for an unknown compression.
    RuntimeError,
)


class _Unsafe(Exception):
    pass


def unpack(archive: Path, folder: Path, stop: Event, known_as: Path | None = None) -> None:
    """Errors name the archive by `known_as`, for a download that will be gone."""
    name = known_as or archive
    refuse_pointer(archive, Reason.ARCHIVE)
    destination = _Destination(folder, stop)
    try:
        if archive.name.lower().endswith(".zip"):
            _unpack_zip(archive, destination)
        else:
            _unpack_tar(archive, destination)
        destination.create_links()
    except _Unsafe as problem:
        raise NotChecked(Reason.ARCHIVE, f"{name} is refused: {problem}") from problem
    except _DAMAGE as damage:
        detail = str(damage).partition("\n")[0].rstrip(":")
        raise NotChecked(
            Reason.ARCHIVE, f"{name} is truncated, damaged or not an archive ({detail})"
        ) from damage


class _Destination:
    def __init__(self, folder: Path, stop: Event) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder.resolve()
        self._stop = stop
        self._bytes = 0
        self._members = 0
        self._links: dict[str, str] = {}

    def admit(self, name: str, size: int) -> None:
        """Judges a member by its header, before any of it is read."""
        if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
            raise _Unsafe(f"the path {name!r} leaves the archive")
        self._bytes += size
        self._members += 1
        if self._bytes > MAX_UNPACKED_BYTES:
            raise _Unsafe(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB")
        if self._members > MAX_MEMBERS:
            raise _Unsafe(f"it has more than the limit of {MAX_MEMBERS:,} members")

    def write(self, name: str, content: IO[bytes]) -> None:
        path = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with content, path.open("wb") as file:
            while chunk := content.read(_CHUNK_BYTES):
                if self._stop.is_set():
                    raise Stopped
                file.write(chunk)

    def link(self, name: str, target: str) -> None:
        """Links are made last, so that no file is ever written through one."""
        self._links[name] = target

    def create_links(self) -> None:
        for name, target in self._links.items():
            path = self._folder / name
            self._require_inside(path.parent, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(target)
        # Only now: a later link can change where an earlier one leads.
        for name in self._links:
            self._require_inside(self._folder / name, name)

    def _require_inside(self, path: Path, name: str) -> None:
        if not Path(os.path.realpath(path)).is_relative_to(self._folder):
            raise _Unsafe(f"the link {name!r} leaves the archive")


def _unpack_tar(archive: Path, destination: _Destination) -> None:
    with tarfile.open(archive) as tar:
        for member in tar:
            destination.admit(member.name, member.size)
            if member.issym():
                destination.link(member.name, member.linkname)
            elif member.islnk():
                destination.admit(member.linkname, 0)
                here = PurePosixPath(member.name).parent
                destination.link(member.name, os.path.relpath(member.linkname, here))
            elif member.isfile() and (content := tar.extractfile(member)):
                destination.write(member.name, content)
        # tarfile takes a cut between two members for the end, and stops before gzip's checksum.
        assert tar.fileobj
        if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("the end marker is missing")
        for _ in range(_MAX_PADDING_CHUNKS):
            if not tar.fileobj.read(_CHUNK_BYTES):
                break


def _unpack_zip(archive: Path, destination: _Destination) -> None:
    with zipfile.ZipFile(archive) as zipped:
        # Some Windows tools write backslashes.
        members = [(member.filename.replace("\\", "/"), member) for member in zipped.infolist()]
        for name, member in members:
            destination.admit(name, member.file_size)
        for name, member in members:
            if stat.S_ISLNK(member.external_attr >> 16):
                with zipped.open(member) as content:
                    destination.link(name, os.fsdecode(content.read(4096)))
            elif not name.endswith("/"):
                destination.write(name, zipped.open(member))
