"""Loads PyTorch and its exporters, in a warm process of which each case gets a copy.

It must not compute: a copy of a process that has used OpenMP's threads hangs.
"""

from contextlib import suppress
from importlib import import_module

_SLOW_TO_LOAD = (
    "torch",
    "torch._dynamo",
    "networkx",
    "onnxscript.function_libs.torch_lib.ops",
    "onnxscript.optimizer",
)

for _name in _SLOW_TO_LOAD:
    # A case that needs it will meet the same fault, and report it.
    with suppress(Exception):
        import_module(_name)
