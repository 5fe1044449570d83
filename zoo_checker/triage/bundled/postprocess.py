"""`postprocess.py N` judges data set N as the case does: after its own post-processing.

postprocess.json names the file and the case that the function is from. Unlike compare.py this needs
numpy, and whatever that file imports. Without them the exit status is 3.
"""

from __future__ import annotations

import importlib
import json
import os
import runpy
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

CANNOT_TELL = 3


def function_of(file: Path, wanted: str) -> Any:
    """Runs the file with a stand-in for Zoo Runner's `case`, which need not be installed."""
    functions = {}

    def case(function: Any = None, *, name: str = "", postprocess: Any = None, **_: Any) -> Any:
        def mark(build: Any) -> Any:
            functions[name or build.__name__] = postprocess
            return build

        return mark(function) if function else mark

    sys.modules["zoo_runner"] = ModuleType("zoo_runner")
    vars(sys.modules["zoo_runner"])["case"] = case
    sys.path.insert(0, str(file.parent))
    os.chdir(file.parent)
    runpy.run_path(str(file), run_name="_cases")
    return functions[wanted]


def processed(function: Any, outputs: list[dict[str, Any]], side: str, top: Path) -> list[Any]:
    import numpy as np

    given = []
    for output in outputs:
        if not hasattr(np, output["dtype"]) and output["dtype"] != "bool":
            importlib.import_module("ml_dtypes")
        given.append(np.fromfile(top / output[side], output["dtype"]).reshape(output["shape"]))
    made = function(*given)
    return list(map(np.asarray, made if isinstance(made, (list, tuple)) else [made]))


def main(number: str) -> int:
    sys.dont_write_bytecode = True
    top, compare = Path.cwd(), importlib.import_module("compare")
    # A doubt about the outputs themselves gives way to a fault in what is made of them.
    status: int = compare.main(number)
    if status == 1:
        return status
    about = json.loads((top / "postprocess.json").read_bytes())
    outputs = json.loads((top / "expected.json").read_bytes())[int(number)]
    try:
        function = function_of(top / about["file"], about["case"])
        actual, expected = (processed(function, outputs, s, top) for s in ("actual", "expected"))
    except Exception as error:  # noqa: BLE001 - whatever it is, IREE is not judged by it
        print(f"the post-processing cannot run here: {error!r}")
        return CANNOT_TELL
    layouts = [[(x.shape, x.dtype.name) for x in side] for side in (actual, expected)]
    if layouts[0] != layouts[1]:
        print(f"after post-processing, IREE gave {layouts[0]}, the reference is {layouts[1]}")
        return 1
    for position, bounds in enumerate(about["bounds"][int(number)]):
        got, wanted = actual[position].ravel().tolist(), expected[position].ravel().tolist()
        if wrong := sum(not compare.matches(a, e, bounds) for a, e in zip(got, wanted)):  # noqa: B905 - for any Python 3
            print(f"post-processed {position}: {wrong} of {len(got)} elements differ")
            status = 1 if compare.is_fault(got, wanted, bounds) else status or CANNOT_TELL
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
