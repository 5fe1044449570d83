"""A sequence whose items are made when they are asked for."""

from collections import UserDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Generic, TypeVar, overload

from zoo_checker.results.names import CaseId

Key = TypeVar("Key")
Value = TypeVar("Value")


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


# A released name.
class Shelf(UserDict[CaseId, Value]):
    def __init__(self, items: Iterable[tuple[CaseId, Value]] = ()) -> None:
        super().__init__(items)
