"""A PyTorch module, run eagerly and exported. Imported only by run_cases.py."""

import copy
import hashlib
import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import torch
from torch.utils._pytree import tree_leaves

from zoo_checker.verification.spread import SAMPLES, Sampler, Spread

# PyTorch sums f32 in blocks. A plain loop, which is as right, gathers many times its error.
_LONG_SUMS = 16
# Of a module that draws random numbers. It may not use them, and two throws can come out alike.
_THROWS = 20
_DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}


def export(
    module: Any,
    inputs: list[Any],
    expected: list[Any] | None,
    folder: Path,
    mode: str,
    dtype: str,
    dynamic_axes: list[list[int]] | None = None,
) -> tuple[list[Any], list[Any], str]:
    """Returns the inputs and the expected outputs as arrays, and what identifies the case.

    `dynamic_axes` is for a module that takes `*inputs`. An axis that the module fixes stays fixed.
    """

    def cast(value: Any) -> Any:
        tensor = torch.as_tensor(value)
        return tensor.to(_DTYPES[dtype]) if dtype and tensor.is_floating_point() else tensor

    module = (module.to(_DTYPES[dtype]) if dtype else module).eval()
    tensors = tuple(map(cast, inputs))
    arrays = list(map(_array, tensors))

    def copies() -> tuple[Any, ...]:
        # The module may change its inputs in place.
        return tuple(tensor.clone() for tensor in tensors)

    shapes = tuple(dict.fromkeys(axes, torch.export.Dim.AUTO) for axes in dynamic_axes or ())
    program = torch.export.export(module, copies(), dynamic_shapes=(shapes,) if shapes else None)
    if mode == "onnx":
        torch.onnx.export(program, f=folder / "model.onnx", verbose=False)
    else:
        # The import begins with this, and a failure in it is PyTorch's and not IREE's.
        program.run_decompositions({})
        torch.export.save(program, folder / "model.pt2")
    # Not the exported file, which holds paths; nor eager outputs, whose last bits vary by CPU.
    parts = chain(arrays, map(_array, (*program.state_dict.values(), *program.constants.values())))
    code, *bodies = map(_code, program.graph_module.modules())
    # The turbine route has changed since format 1 began, and with it some verdicts.
    route = "turbine, decomposed" if mode == "turbine" else mode
    digest = hashlib.sha256(f"{torch.__version__} {route} {dtype} {code}".encode())

    def run() -> list[Any]:
        # On copies, as running may change the module's buffers.
        with torch.no_grad():
            leaves = tree_leaves(copy.deepcopy(module)(*copies()))
        return [_array(torch.as_tensor(x)) for x in leaves if x is not None]

    dice, results = torch.get_rng_state(), run()
    tries = 1 if torch.equal(dice, torch.get_rng_state()) else _THROWS
    pairs = (pair for _ in range(tries) for pair in zip(results, run(), strict=True))
    if any(one.tobytes() != other.tobytes() for one, other in pairs):
        sys.exit("the module is random, so no reference can foretell its outputs")
    if expected is not None:
        results = _fitted([_array(torch.as_tensor(value)) for value in expected], results)
    rest = hashlib.sha256("".join(bodies).encode())
    for array in chain(parts, results if expected is not None else []):
        digest.update(array.tobytes())
        rest.update(f"{array.dtype}{array.shape}".encode())
    return arrays, results, f"{digest.hexdigest()} {rest.hexdigest()}"


def _code(module: Any) -> str:
    """Without comments, which hold paths."""
    return "\n".join(line for line in getattr(module, "code", "").splitlines() if "#" not in line)


def spreads(
    module: Any, arrays: list[Any], dtype: str, uncast: list[Any] | None = None
) -> list[Spread]:
    """Measures rounding as the distance from the module to itself in float64.

    With the `uncast` inputs, also what the cast to `dtype` does, which given outputs are without.
    """
    # In float64, since its inputs may be of any width.
    original = copy.deepcopy(module).double().eval() if uncast and dtype else None
    narrow = (module.to(_DTYPES[dtype]) if dtype else module).eval()
    inputs = list(map(_tensor, arrays))

    def outputs(module: Any, inputs: list[Any]) -> list[Any]:
        results = tree_leaves(module(*(x.clone() for x in inputs)))
        return [_array(torch.as_tensor(x)) for x in results if x is not None]

    def widened(inputs: Iterable[Any]) -> list[Any]:
        return [x.double() if x.is_floating_point() else x for x in inputs]

    def moved(x: Any) -> Any:
        # Only so that each sample rounds otherwise: both types get the same values.
        is_inexact = x.is_floating_point() and not torch.equal(x, x.round())
        return (x * (1 + 2**-6 * (torch.rand(x.shape) - 0.5))).to(x.dtype) if is_inexact else x

    with torch.no_grad():
        samplers = list(map(Sampler, outputs(copy.deepcopy(narrow), inputs)))
        for _ in range(SAMPLES):
            sample, given = copy.deepcopy(narrow), list(map(moved, inputs))
            for weight in sample.parameters():
                weight.copy_(moved(weight))
            wide = copy.deepcopy(sample).double()
            exact = outputs(wide, widened(given))
            for sampler, rounded, right in zip(
                samplers, outputs(sample, given), exact, strict=True
            ):
                sampler.add(
                    rounded,
                    right,
                    _LONG_SUMS if rounded.itemsize >= 4 and not dtype.endswith("16") else 1,
                )
        if original is not None and uncast:
            before = outputs(original, widened(map(torch.as_tensor, uncast)))
            for sampler, one, other in zip(samplers, outputs(narrow, inputs), before, strict=True):
                # It is no sample among others, but part of each.
                sampler.add(one, other, (SAMPLES + 1) ** 0.5)
    return [sampler.spread() for sampler in samplers]


def _tensor(array: Any) -> Any:
    if array.dtype == ml_dtypes.bfloat16:
        return torch.tensor(array.view(np.int16)).view(torch.bfloat16)
    return torch.tensor(array)


def _fitted(expected: list[Any], eager: list[Any]) -> list[Any]:
    """In the module's own types, since numpy's default, float64, is seldom meant."""
    given, made = ([array.shape for array in arrays] for arrays in (expected, eager))
    if given != made:
        sys.exit(f"the expected outputs have the shapes {given}, but the module gives {made}")
    return [array.astype(like.dtype) for array, like in zip(expected, eager, strict=True)]


def _array(tensor: Any) -> Any:
    tensor = tensor.detach().contiguous()
    if tensor.dtype is torch.bfloat16:
        return np.array(tensor.view(torch.int16).numpy()).view(ml_dtypes.bfloat16)
    return np.array(tensor.numpy())
