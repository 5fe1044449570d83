"""IREE's importer, without loading the dialects that it has no use for. A program for `WarmPool`.

Loading them all is two thirds of a small model's import. Only a success counts: after a failure
the importer runs again, just as IREE ships it.
"""

import runpy
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

_IMPORTER = "iree.compiler.tools.import_onnx"
_DIALECTS = ("func", "torch")
_TORCH_BINDINGS = "iree.compiler.dialects.torch"


def _context_class() -> Any:
    return import_module("iree.compiler.ir").Context


def _load_few(context: Any) -> None:
    # Starting threads costs a small model more than they gain a large one.
    context.enable_multithreading(False)
    for name in _DIALECTS:
        context.dialects[name]


@contextmanager
def _few_dialects() -> Iterator[None]:
    context = _context_class()
    load_all = context.load_all_available_dialects
    context.load_all_available_dialects = _load_few
    try:
        yield
    finally:
        context.load_all_available_dialects = load_all


def _imports_quickly() -> bool:
    try:
        with _few_dialects():
            runpy.run_module(_IMPORTER, run_name="__main__")
    except SystemExit as stop:
        return not stop.code
    except Exception:  # noqa: BLE001 - the second attempt reports it, if it is not our doing
        return False
    return True


def on_request() -> None:
    if "--externalize-params" in sys.argv or not _imports_quickly():
        runpy.run_module(_IMPORTER, run_name="__main__")


runpy.run_module(_IMPORTER)
# Once with all of them, so that a build that cannot load one does not go unnoticed.
_context_class()()
# Else MLIR searches for this module again for every type and operation that it wraps.
if not find_spec(_TORCH_BINDINGS):
    sys.modules[_TORCH_BINDINGS] = ModuleType(_TORCH_BINDINGS)
