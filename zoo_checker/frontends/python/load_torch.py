"""Loads PyTorch and its exporters, in a warm process of which each case gets a copy.

It must not compute: a copy of a process that has used OpenMP's threads hangs.
"""

import gc
from contextlib import suppress
from functools import cache
from importlib import import_module

_SLOW_TO_LOAD = (
    "torch",
    "torch._dynamo",
    "networkx",
    "onnxscript.function_libs.torch_lib.ops",
    "onnxscript.optimizer",
    "onnxscript.rewriter.onnx_fusions",
    # The exporters load these on first use. Where a release has moved one, it is only slower.
    "torch.export._trace",
    "torch.export._unlift",
    "torch._export.serde.serialize",
    "torch._functorch.aot_autograd",
    "torch.onnx._internal.exporter._compat",
    "torch.utils.flop_counter",
)

for _name in _SLOW_TO_LOAD:
    # A case that needs it will meet the same fault, and report it.
    with suppress(Exception):
        import_module(_name)

# Every export to ONNX parses the source of some 500 functions anew, which is half of a small one.
with suppress(Exception):
    _traced = import_module("onnxscript").TracedOnnxFunction
    _traced.function_ir = property(cache(_traced.function_ir.fget))
    import_module("onnxscript._framework_apis.torch_2_5").get_torchlib_ops()

# An export makes many objects and little garbage.
gc.set_threshold(50_000)
