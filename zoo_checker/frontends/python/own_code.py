"""Tells the user's code from libraries. Imported only by run_cases.py, in the user's folder."""

import inspect
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np

# The name under which the user's file is loaded.
MODULE = "_cases"


def own_modules() -> list[str]:
    return list(filter(None, starmap(_own_file, list(sys.modules.items()))))


def uses_of(value: Any, seen: dict[int, object]) -> Iterator[str]:
    """Yields the numbers and the user's source code that can be reached from a value.

    No strings or arrays, which may differ from one folder or CPU to the next.
    """
    if isinstance(value, int | float | np.number):
        yield str(value)
    elif id(value) not in seen:
        seen[id(value)] = value
        if _is_own(value):
            with suppress(OSError, TypeError):
                yield inspect.getsource(value)
        for part in _parts_of(value):
            yield from uses_of(part, seen)


def _parts_of(value: Any) -> Iterable[Any]:
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if inspect.ismethod(value):
        return value.__func__, value.__self__
    if inspect.ismodule(value) or not _is_own(value):
        return ()
    if inspect.isfunction(value):
        return value.__defaults__, value.__kwdefaults__, *_referred_to(value)
    kinds = value.__bases__ if inspect.isclass(value) else [type(value)]
    return *kinds, *getattr(value, "__dict__", {}).values()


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
