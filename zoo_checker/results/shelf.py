"""Keeps a large suite's records out of memory, where each would take a kilobyte or more."""

import io
import os
import pickle
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Generic, TypeVar, overload

from msgspec import msgpack

from zoo_checker.results.names import CaseId
from zoo_checker.results.result import Result
from zoo_checker.results.run import RunHeader

Key = TypeVar("Key")
Value = TypeVar("Value")

# So that a small run costs no time, and needs no disk.
_KEPT_AT_HAND = 500
_MAX_BYTES = 1 << 32
_decode_result = msgpack.Decoder(Result).decode


class Lazy(Sequence[Value], Generic[Key, Value]):
    """Like `map`, but as often as one likes."""

    def __init__(self, make: Callable[[Key], Value], keys: Sequence[Key]) -> None:
        self._make = make
        self._keys = keys

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[Value]:
        return map(self._make, self._keys)

    @overload
    def __getitem__(self, index: int) -> Value: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Value]: ...
    def __getitem__(self, index: int | slice) -> Value | Sequence[Value]:
        if isinstance(index, slice):
            return Lazy(self._make, self._keys[index])
        return self._make(self._keys[index])


class Shelf(MutableMapping[CaseId, Value]):
    """A dict whose values wait in a temporary file; so changing one that was read has no effect."""

    def __init__(self, items: Iterable[tuple[CaseId, Value]] = ()) -> None:
        # A number is a place in the file: its offset and its size, in one.
        self._held: dict[CaseId, Value | int] = {}
        self._headers: dict[str, RunHeader] = {}
        self._end = 0
        self.update(items)

    def __setitem__(self, case: CaseId, value: Value) -> None:
        self._held[sys.intern(case)] = value
        if len(self._held) > _KEPT_AT_HAND:
            # On a full disk it stays in memory.
            with suppress(OSError):
                content = self._packed(value)
                if os.pwrite(self._descriptor, content, self._end) == len(content):
                    self._held[case] = self._end * _MAX_BYTES + len(content)
                    self._end += len(content)

    def __getitem__(self, case: CaseId) -> Value:
        held = self._held[case]
        if not isinstance(held, int):
            return held
        offset, size = divmod(held, _MAX_BYTES)
        content = io.BytesIO(os.pread(self._descriptor, size, offset))
        value: Value = _Unpickler(content, self._headers).load()
        return value

    def __delitem__(self, case: CaseId) -> None:
        del self._held[case]

    def __contains__(self, case: object) -> bool:
        return case in self._held

    def __iter__(self) -> Iterator[CaseId]:
        return iter(self._held)

    def __len__(self) -> int:
        return len(self._held)

    @cached_property
    def _descriptor(self) -> int:
        file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the shelf
        weakref.finalize(self, file.close)
        return file.fileno()

    def _packed(self, value: Value) -> bytes:
        content = io.BytesIO()
        _Pickler(content, self._headers).dump(value)
        return content.getvalue()


class _Pickler(pickle.Pickler):
    """Many records refer to one header. A result is ten times as quick by msgspec."""

    def __init__(self, file: io.BytesIO, headers: dict[str, RunHeader]) -> None:
        super().__init__(file)
        self._headers = headers

    def persistent_id(self, value: Any) -> str | bytes | None:
        if isinstance(value, RunHeader):
            return self._headers.setdefault(value.id, value).id
        return msgpack.encode(value) if isinstance(value, Result) else None


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, headers: dict[str, RunHeader]) -> None:
        super().__init__(file)
        self._headers = headers

    def persistent_load(self, name: str | bytes) -> RunHeader | Result:
        return self._headers[name] if isinstance(name, str) else _decode_result(name)
