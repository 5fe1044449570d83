"""Tells the user's code from libraries. Imported only by run_cases.py, in the user's folder."""

import gc
import inspect
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import starmap
from pathlib import Path
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

# The name under which the user's file is loaded.
MODULE = "_cases"
# Types of libraries that only hold or wrap what they were given.
_HOLDERS = (
    *(list, tuple, SimpleNamespace, partial, np.vectorize, type(cache(len))),
    *(MethodType, staticmethod, classmethod, property),
)


def own_modules() -> list[str]:
    return list(filter(None, starmap(_own_file, list(sys.modules.items()))))


def uses_of(start: object) -> Iterator[str]:
    """Yields the numbers and the user's source code that can be reached from a value.

    No strings or arrays, which may differ from one folder or CPU to the next.
    """
    values, seen = [start], set()
    for value in values:
        if isinstance(value, int | float | np.number):
            yield str(value)
        elif id(value) not in seen:
            seen.add(id(value))
            if isinstance(value, FunctionType | ModuleType | type) and _is_own(value):
                with suppress(OSError, TypeError):
                    yield inspect.getsource(value)
            values += _parts_of(value)


def _parts_of(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        # One that was filled from a set of strings has another order in each process.
        pairs = sorted(value.items(), key=lambda pair: pair[0] if isinstance(pair[0], str) else "")
        return [part for _, part in pairs]
    if isinstance(value, FunctionType) and _is_own(value):
        return value.__defaults__, value.__kwdefaults__, *_referred_to(value)
    if isinstance(value, type) and _is_own(value):
        return *value.__bases__, dict(vars(value))
    # Unlike getattr, this runs none of the user's code.
    return gc.get_referents(value) if isinstance(value, _HOLDERS) or _is_own(type(value)) else ()


def _referred_to(function: Any) -> Iterator[Any]:
    codes, known = [function.__code__], function.__globals__
    for code in codes:
        codes += filter(inspect.iscode, code.co_consts)
        yield from (known[name] for name in code.co_names if name in known)
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            yield cell.cell_contents


def _is_own(value: Any) -> bool:
    home = inspect.getmodule(value)
    return bool(home and (home.__name__ == MODULE or _own_file(home.__name__, home)))


def _own_file(name: str, module: object) -> str | None:
    """Returns the module's file, if it was imported from the folder of the user's file."""
    file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
    top = Path.cwd() / name.partition(".")[0]
    is_own = file == top.with_suffix(".py") or file.is_relative_to(top)
    return str(file.relative_to(Path.cwd())) if is_own and not name.startswith("zoo_") else None
