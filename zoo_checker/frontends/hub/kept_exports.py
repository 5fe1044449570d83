"""Keeps exports in the work folder. IREE has no part in them, so every night can use the same."""

import json
import shutil
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from zoo_checker.locking import folder_locked

MOST_BYTES = 10 << 30
_CHECKSUMS = "checksums.json"
_CHUNK_BYTES = 1 << 20


class KeptExports:
    def __init__(self, workdir: Path) -> None:
        self._folder = workdir / "exports"

    def restore(self, key: str, into: Path) -> bool:
        """Copies an export, if there is a whole one. A damaged one could be blamed on IREE."""
        kept = self._folder / key
        with suppress(OSError, ValueError):
            checksums = json.loads((kept / _CHECKSUMS).read_bytes())
            if checksums and all(_copy(kept / n, into / n) == crc for n, crc in checksums.items()):
                kept.touch()
                return True
        return False

    def keep(self, key: str, export: Path, globs: Sequence[str]) -> None:
        """Adds an export, in place of those used longest ago. Without room, it does nothing."""
        files = [file for glob in globs for file in export.glob(glob)]
        kept = self._folder / key
        with suppress(OSError), folder_locked(self._folder):
            shutil.rmtree(kept, ignore_errors=True)
            if self._make_room(sum(file.stat().st_size for file in files)):
                names = (str(file.relative_to(export)) for file in files)
                checksums = {name: _copy(export / name, kept / name) for name in names}
                (kept / _CHECKSUMS).write_text(json.dumps(checksums), encoding="utf-8")

    def _make_room(self, needed: int) -> bool:
        """Exports never take more than half of the disk that is free without them."""
        oldest_first = sorted(self._folder.iterdir(), key=lambda kept: kept.stat().st_mtime)
        sizes = {kept: sum(f.stat().st_size for f in kept.rglob("*")) for kept in oldest_first}
        used = sum(sizes.values())
        most = min(MOST_BYTES, (shutil.disk_usage(self._folder).free + used) // 2)
        for kept in oldest_first if needed <= most else ():
            if used + needed > most:
                shutil.rmtree(kept)
                used -= sizes[kept]
        return needed <= most


def _copy(source: Path, target: Path) -> int:
    """Returns the checksum. Not a link: onnx refuses to read weights through one."""
    target.parent.mkdir(parents=True, exist_ok=True)
    checksum = 0
    with source.open("rb") as reading, target.open("wb") as writing:
        while chunk := reading.read(_CHUNK_BYTES):
            writing.write(chunk)
            checksum = zlib.crc32(chunk, checksum)
    return checksum
