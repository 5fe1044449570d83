"""Reads the shape and type of a stored array, and leaves its values until it is known to fit."""

import math
import zipfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from zoo_checker.verification.tensors import Tensor

Load = Callable[[], Tensor]


@dataclass(frozen=True)
class Unread:
    # Of the right shape and type, but without memory of its own.
    outline: Tensor
    load: Load

    def row(self, index: int) -> "Unread":
        return Unread(self.outline[index, ...], lambda: np.array(self.load()[index]))


def outline_of(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Tensor:
    return np.broadcast_to(np.zeros((), dtype), shape)


def in_npy(file: Path) -> Unread:
    """Raises ValueError or OSError for a damaged file, now or when it is loaded."""
    return _unread(lambda: file.open("rb"), file.stat().st_size)


def in_npz(file: Path) -> dict[str, Unread]:
    """Likewise, by the arrays' names."""
    # It closes once the last of its arrays is dropped.
    bundle = zipfile.ZipFile(file)
    return {
        member.filename.removesuffix(".npy"): _unread(
            partial(bundle.open, member), member.file_size
        )
        for member in bundle.infolist()
    }


def _unread(opened: Callable[[], AbstractContextManager[IO[bytes]]], size: int) -> Unread:
    with opened() as content:
        is_first_version = npy.read_magic(content) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(content)
    if dtype.hasobject:
        raise ValueError("it needs pickle, which would run the file's code")
    if math.prod(shape) * dtype.itemsize > size:
        raise ValueError(f"its header claims the shape {list(shape)}, which it is too short for")

    def load() -> Tensor:
        with opened() as content:
            return npy.read_array(content)

    return Unread(outline_of(shape, dtype), load)
