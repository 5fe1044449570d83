"""Git LFS pointers: the small text files that stand in a checkout for large ones."""

import re
from dataclasses import dataclass
from pathlib import Path

from zoo_checker.errors import NotChecked
from zoo_checker.results import Reason

_MAX_POINTER_BYTES = 1024
_POINTER = re.compile(
    rb"version https://git-lfs\S+\s+oid sha256:(?P<sha256>[0-9a-f]{64})\s+size (?P<size>\d+)"
)


@dataclass(frozen=True)
class Pointer:
    sha256: str
    size: int


def read_pointer(path: Path) -> Pointer | None:
    with path.open("rb") as file:
        found = _POINTER.search(file.read(_MAX_POINTER_BYTES))
    return Pointer(found["sha256"].decode(), int(found["size"])) if found else None


def refuse_pointer(path: Path, reason: Reason) -> None:
    if path.stat().st_size <= _MAX_POINTER_BYTES and read_pointer(path):
        raise NotChecked(
            reason, f"{path} is a Git LFS pointer, not the file itself; `git lfs pull` fetches it"
        )
