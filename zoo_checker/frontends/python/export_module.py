"""A PyTorch module, run eagerly and exported. Imported only by run_cases.py."""

import hashlib
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import torch
from torch.utils._pytree import tree_leaves

_DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}


def export(
    module: Any, inputs: list[Any], expected: list[Any] | None, folder: Path, mode: str, dtype: str
) -> tuple[list[Any], list[Any], str]:
    """Returns the inputs and the expected outputs as arrays, and what identifies the case."""

    def cast(value: Any) -> Any:
        tensor = torch.as_tensor(value)
        return tensor.to(_DTYPES[dtype]) if dtype and tensor.is_floating_point() else tensor

    module = (module.to(_DTYPES[dtype]) if dtype else module).eval()
    tensors = tuple(map(cast, inputs))
    arrays = list(map(_array, tensors))

    def copies() -> tuple[Any, ...]:
        # The module may change its inputs in place.
        return tuple(tensor.clone() for tensor in tensors)

    # Exported first, as running may change the module's buffers.
    program = torch.export.export(module, copies())
    if mode == "onnx":
        torch.onnx.export(program, f=folder / "model.onnx", verbose=False)
    else:
        torch.export.save(program, folder / "model.pt2")
    # Not the exported file, which holds paths; nor eager outputs, whose last bits vary by CPU.
    parts = [*arrays, *map(_array, module.state_dict().values())]
    code = "\n".join(line for line in program.graph_module.code.splitlines() if "#" not in line)
    digest = hashlib.sha256(f"{torch.__version__} {mode} {dtype} {code}".encode())
    with torch.no_grad():
        outputs = map(cast, expected) if expected is not None else tree_leaves(module(*copies()))
        results = [_array(torch.as_tensor(output)) for output in outputs if output is not None]
    for array in parts + (results if expected is not None else []):
        digest.update(array.tobytes())
    return arrays, results, digest.hexdigest()


def _array(tensor: Any) -> Any:
    tensor = tensor.detach().contiguous()
    if tensor.dtype is torch.bfloat16:
        return np.array(tensor.view(torch.int16).numpy()).view(ml_dtypes.bfloat16)
    return np.array(tensor.numpy())
