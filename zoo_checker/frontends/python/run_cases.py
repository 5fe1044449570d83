"""Runs the user's file, and so is a program of its own. It writes into FOLDER:

run_cases.py FOLDER FILE                         cases.json, the names and tags
run_cases.py FOLDER FILE NAME build MODE DTYPE   the model, its data set, and case.json
run_cases.py FOLDER FILE NAME postprocess        outputs.pickle, from inputs.pickle
run_cases.py FOLDER FILE NAME spread DTYPE       likewise: what rounding does to each output
"""

import importlib.util
import inspect
import json
import os
import pickle
import random
import re
import sys
import tempfile
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

# In a checkout that is not installed, nothing else would find our packages.
sys.path.append(str(Path(__file__).parents[3]))

from zoo_checker.frontends.python.marking import MARKED, PythonCase
from zoo_checker.frontends.python.own_code import MODULE, own_modules, uses_of


def seed() -> None:
    random.seed(0)
    np.random.seed(0)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(0)


def several(values: Any) -> list[Any]:
    return list(values) if isinstance(values, list | tuple) else [values]


def save(folder: Path, role: str, arrays: list[Any], names: list[str] | None = None) -> None:
    folder.mkdir(exist_ok=True)
    for position, array in enumerate(arrays):
        tensor = numpy_helper.from_array(np.asarray(array), names[position] if names else "")
        onnx.save_tensor(tensor, folder / f"{role}_{position}.pb")


def source_of(function: Any) -> str | None:
    if inspect.isfunction(function):
        return inspect.getsource(function)
    return None if function is None else re.sub(r" at 0x\w+", "", repr(function))


def build(folder: Path, case: PythonCase, mode: str, dtype: str) -> None:
    seed()
    returned = several(case.build())
    if len(returned) > 3:
        sys.exit(f"{case.name} returned more than model, inputs and expected outputs")
    model, inputs, expected = [*returned, None, None][:3]
    about: dict[str, Any] = {key: getattr(case, key) for key in ("rtol", "atol", "int_tolerance")}
    about |= {"postprocess": source_of(case.postprocess), "eager": False, "identity": None}
    uses = (text for text in uses_of(case.postprocess) if text != about["postprocess"])
    about |= {"modules": own_modules(), "uses": "\n".join(uses)}
    if isinstance(model, onnx.ModelProto):
        onnx.save(model, folder / "model.onnx")
        sides = {"input": inputs, "output": expected}
    elif "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module):
        from zoo_checker.frontends.python.export_module import export

        if inputs is None:
            sys.exit(f"{case.name} must return its module's inputs too, as `module, [x]`")
        about["eager"] = expected is None
        given = None if expected is None else several(expected)
        arrays, outputs, about["identity"] = export(
            model, several(inputs), given, folder, mode, dtype
        )
        sides = {"input": arrays, "output": outputs}
    else:
        sys.exit(f"{case.name} returned {type(model).__name__}: no ONNX model or PyTorch module")
    for role, values in sides.items():
        if isinstance(values, dict):
            save(folder / "test_data_set_0", role, list(values.values()), list(values))
        elif values is not None:
            save(folder / "test_data_set_0", role, several(values))
    (folder / "case.json").write_text(json.dumps(about), encoding="utf-8")


def measure_spread(folder: Path, case: PythonCase, dtype: str) -> None:
    from zoo_checker.frontends.python.export_module import spreads

    seed()
    module, uncast, expected = [*several(case.build()), None][:3]
    inputs = pickle.loads((folder / "inputs.pickle").read_bytes())
    measured = spreads(module, inputs, dtype, None if expected is None else several(uncast))
    (folder / "outputs.pickle").write_bytes(pickle.dumps(measured))


def postprocess(folder: Path, function: Callable[..., Any]) -> None:
    given = (array.copy() for array in pickle.loads((folder / "inputs.pickle").read_bytes()))
    arrays = list(map(np.asarray, several(function(*given))))
    kinds = {helper.np_dtype_to_tensor_dtype(array.dtype) for array in arrays}
    if onnx.TensorProto.STRING in kinds:
        sys.exit("it must return numbers")
    (folder / "outputs.pickle").write_bytes(pickle.dumps(arrays))


def main(folder: Path, file: str, name: str = "", work: str = "", *options: str) -> None:
    os.chdir(Path(file).parent)
    # It may be relative to the folder that we just left.
    os.environ["TMPDIR"] = tempfile.tempdir = str(folder)
    sys.path.insert(0, str(Path(file).parent))
    seed()
    spec = importlib.util.spec_from_file_location(
        MODULE, file, loader=SourceFileLoader(MODULE, file)
    )
    assert spec and spec.loader
    sys.dont_write_bytecode = True
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    if not name:
        listed = json.dumps([[case.name, case.tags] for case in MARKED])
        (folder / "cases.json").write_text(listed, encoding="utf-8")
        return
    case = next(case for case in MARKED if case.name == name)
    if work == "build":
        build(folder, case, *options)
    elif work == "spread":
        measure_spread(folder, case, *options)
    elif case.postprocess:
        postprocess(folder, case.postprocess)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
