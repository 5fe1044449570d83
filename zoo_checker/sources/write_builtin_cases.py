"""Writes onnx's own test cases in the zoo's layout: `write_builtin_cases.py ops|light FOLDER`.

A program of its own, because building the operator cases reseeds numpy and fills memory.
"""

import json
import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.loader import load_model_tests


class BuiltinCase(NamedTuple):
    name: str
    model: onnx.ModelProto
    data_sets: Sequence[tuple[Sequence[Any], Sequence[Any]]]
    rtol: float
    atol: float


def operator_cases() -> Iterator[BuiltinCase]:
    # A few cases take inputs from uninitialised memory, which would differ on every machine.
    np.empty = np.zeros  # type: ignore[misc]
    # Not load_model_tests, which in older releases of onnx only names folders.
    for test in collect_testcases(None):
        assert test.model and test.data_sets
        yield BuiltinCase(test.name, test.model, test.data_sets, test.rtol, test.atol)


def light_cases() -> Iterator[BuiltinCase]:
    for test in load_model_tests(kind="real"):
        path = Path(onnx.__file__).parent.parent / str(test.url)
        model = onnx.load(path)
        inputs = [_ramp(argument) for argument in _arguments(model.graph)]
        outputs = [
            onnx.load_tensor(path.with_name(f"{path.stem}_output_{position}.pb"))
            for position in range(len(model.graph.output))
        ]
        name = path.stem.removeprefix("light_")
        yield BuiltinCase(name, model, [(inputs, outputs)], test.rtol, test.atol)


def _arguments(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    initialized = {initializer.name for initializer in graph.initializer}
    return [value for value in graph.input if value.name not in initialized]


def _ramp(argument: onnx.ValueInfoProto) -> Any:
    """The input from which onnx made the light models' stored outputs."""
    shape = [dimension.dim_value or 1 for dimension in argument.type.tensor_type.shape.dim]
    count = math.prod(shape)
    return (np.arange(count).reshape(shape) / count).astype(np.float32)


def _serialized(value: Any, declared: onnx.ValueInfoProto) -> bytes:
    if isinstance(value, onnx.TensorProto):
        return value.SerializeToString()
    if declared.type.HasField("sequence_type"):
        return numpy_helper.from_list(value, declared.name).SerializeToString()
    if declared.type.HasField("optional_type"):
        return numpy_helper.from_optional(value, declared.name).SerializeToString()
    return numpy_helper.from_array(np.asarray(value), declared.name).SerializeToString()


def write_case(case: BuiltinCase, folder: Path) -> None:
    folder.mkdir(parents=True)
    onnx.save(case.model, folder / "model.onnx")
    graph = case.model.graph
    for number, (inputs, outputs) in enumerate(case.data_sets):
        data_set = folder / f"test_data_set_{number}"
        data_set.mkdir()
        for role, values, declared in (
            (
                "input",
                inputs,
                graph.input if len(inputs) == len(graph.input) else _arguments(graph),
            ),
            ("output", outputs, graph.output),
        ):
            for position, value in enumerate(values):
                file = data_set / f"{role}_{position}.pb"
                file.write_bytes(_serialized(value, declared[position]))


def write_suite(suite: str, folder: Path) -> None:
    index = {}
    for case in operator_cases() if suite == "ops" else light_cases():
        write_case(case, folder / case.name)
        index[case.name] = {"rtol": case.rtol, "atol": case.atol, "size": case.model.ByteSize()}
    # The index appears last and at once, so its presence means that the suite is whole.
    partial = folder / "index.partial"
    partial.write_text(json.dumps(index), encoding="utf-8")
    partial.rename(folder / "index.json")


if __name__ == "__main__":
    write_suite(sys.argv[1], Path(sys.argv[2]))
