"""`describe_functions.py FILE OUT` writes the public functions' types as JSON.

Status 3 means that the file is not MLIR that IREE can read. A program of its own, as it can crash.
"""

import json
import sys
from pathlib import Path

from iree.compiler import ir

UNREADABLE = 3


def public_functions(module: ir.Module) -> dict[str, list[list[str]]]:
    functions = {}
    for operation in module.body.operations:
        said = operation.attributes
        is_private = "sym_visibility" in said and "public" not in str(said["sym_visibility"])
        if "function_type" in said and not is_private:
            kind = ir.FunctionType(ir.TypeAttr(said["function_type"]).value)
            name = ir.StringAttr(said["sym_name"]).value
            functions[name] = [[str(one) for one in side] for side in (kind.inputs, kind.results)]
    return functions


def main(path: str, out: str) -> int:
    with ir.Context():
        try:
            module = ir.Module.parse(Path(path).read_bytes())
        except ir.MLIRError as error:
            print(" ".join(str(error).split()))
            return UNREADABLE
        Path(out).write_text(json.dumps(public_functions(module)), encoding="utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
