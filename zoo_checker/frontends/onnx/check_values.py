"""`check_values.py FOLDER MODEL` finds the elements of outputs that ONNX leaves undefined.

It runs the model with each value that an operator cannot take replaced by others, and sees what
moves. It reads inputs.pickle in FOLDER, and writes a mask for each output to outputs.pickle.
"""

import pickle
import sys
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

# In a checkout that is not installed, nothing else would find our packages.
sys.path.append(str(Path(__file__).parents[3]))

from zoo_checker.frontends.onnx.graphs import bodies, nested
from zoo_checker.frontends.onnx.run_onnxruntime import load
from zoo_checker.verification.spread import distance

# Runtimes differ in whether these pass a NaN on, and ONNX does not say.
ORDERING = (
    *("ArgMax", "ArgMin", "Clip", "GlobalMaxPool", "GridSample", "HardSigmoid", "Hardmax", "Max"),
    *("MaxPool", "Min", "QuantizeLinear", "ReduceMax", "ReduceMin", "Relu", "Sign", "TopK"),
)
# For each trial, the range of what replaces a NaN, and of what replaces any other such value.
TRIALS = (((1e3, 1e4), (0.0, 50.0)), ((-1e4, -1e3), (50.0, 100.0)))

Range = tuple[float, float]


class Replacer:
    """Puts nodes before the operators that are undefined for some values."""

    def __init__(self, model: onnx.ModelProto, for_nan: Range, for_others: Range) -> None:
        self._for_nan, self._for_others, self._numbers = for_nan, for_others, count()
        self._types = dict(element_types(onnx.shape_inference.infer_shapes(model).graph))
        self._added: list[onnx.NodeProto] = []

    def rewrite(self, graph: onnx.GraphProto) -> None:
        for position, node in reversed(list(enumerate(graph.node))):
            for body in bodies(node):
                self.rewrite(body)
            node.input[:] = [self._guarded(node, n, name) for n, name in enumerate(node.input)]
            while self._added:
                graph.node.insert(position, self._added.pop())

    def _guarded(self, node: onnx.NodeProto, position: int, name: str) -> str:
        dtype, result = self._types.get(name), self._types.get(next(iter(node.output), ""))
        if dtype is None or dtype.kind != "f":
            return name
        if node.op_type in ORDERING:
            is_nan = self._add("IsNaN", name)
            return self._add("Where", is_nan, self._any(name, self._for_nan), name)
        if node.op_type == "Log":
            # A runtime may flush a subnormal number to zero, whose logarithm is infinite.
            ends = np.array([0, np.finfo(dtype).smallest_normal], dtype)
            is_subnormal = self._is_between(name, ends)
            return self._add("Where", is_subnormal, self._any(name, self._for_others), name)
        is_cast = node.op_type in ("Cast", "CastLike") and position == 0
        if not is_cast or result is None or result.kind not in "iu":
            return name
        with np.errstate(over="ignore"):
            ends = np.array([np.iinfo(result).min - 1.0, np.iinfo(result).max + 1.0]).astype(dtype)
        fits = self._is_between(name, ends)
        return self._add("Where", fits, name, self._any(name, self._for_others))

    def _is_between(self, name: str, ends: Any) -> str:
        low, high = (self._add("Constant", value=numpy_helper.from_array(end)) for end in ends)
        return self._add("And", self._add("Greater", name, low), self._add("Less", name, high))

    def _any(self, like: str, between: Range) -> str:
        return self._add("RandomUniformLike", like, low=between[0], high=between[1], seed=0.0)

    def _add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"zoo_runner_replacing_{next(self._numbers)}"
        self._added.append(helper.make_node(operator, inputs, [output], **attributes))
        return output


def element_types(main: onnx.GraphProto) -> Iterator[tuple[str, np.dtype[Any]]]:
    for graph in (main, *(body for node in nested(main.node) for body in bodies(node))):
        for value in (*graph.input, *graph.value_info, *graph.output):
            if element := value.type.tensor_type.elem_type:
                yield value.name, helper.tensor_dtype_to_np_dtype(element)


def outputs_of(path: str, feed: dict[str, Any], trial: tuple[Range, Range] | None) -> Any:
    model = onnx.load(path)
    if trial:
        Replacer(model, *trial).rewrite(model.graph)
    return load(model.SerializeToString()).run(None, feed)


def main(folder: Path, path: str) -> None:
    feed = pickle.loads((folder / "inputs.pickle").read_bytes())
    usual = outputs_of(path, feed, None)
    masks = [np.zeros(output.shape, bool) for output in usual]
    for trial in TRIALS:
        for mask, one, other in zip(masks, usual, outputs_of(path, feed, trial), strict=True):
            mask |= one.shape != other.shape or distance(one, other) > 0
    (folder / "outputs.pickle").write_bytes(pickle.dumps(masks))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
