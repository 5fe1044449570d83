"""`run_litert.py FOLDER MODEL` reads inputs.pickle in FOLDER and writes outputs.pickle.

With a third argument it writes model.json there instead: the model's tensors and operators.
Status 3 means that it loaded, but not with these inputs. A program of its own, as it can crash.
"""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

REJECTS_INPUTS = 3


def describe(folder: Path, path: str) -> None:
    def names(kind: type) -> dict[int, str]:
        return {number: name for name, number in vars(kind).items() if name.isupper()}

    content = Path(path).read_bytes()
    if content[4:8] != b"TFL3":
        sys.exit("it does not begin as one")
    model = schema.ModelT.InitFromPackedBuf(content)
    graph, types, operators = (
        model.subgraphs[0],
        names(schema.TensorType),
        names(schema.BuiltinOperator),
    )

    signatures = (found for found in model.signatureDefs or () if found.subgraphIndex == 0)
    keys = {
        entry.tensorIndex: entry.name.decode()
        for found in signatures
        for entry in (*(found.inputs or ()), *(found.outputs or ()))
    }

    def tensor(index: int) -> list[object]:
        found = graph.tensors[index]
        shape = found.shape if found.shapeSignature is None else found.shapeSignature
        sizes = [] if shape is None else list(map(int, shape))
        scale = found.quantization and found.quantization.scale
        is_quantized = scale is not None and len(scale) > 0
        name = (found.name or b"").decode()
        return [name, types[found.type].lower(), sizes, is_quantized, keys.get(index)]

    used = [
        (code.customCode or b"").decode()
        or operators.get(max(code.builtinCode, code.deprecatedBuiltinCode), "?")
        for code in model.operatorCodes or ()
    ]
    sides = {"inputs": graph.inputs, "outputs": graph.outputs}
    described = {side: [tensor(n) for n in indices] for side, indices in sides.items()}
    (folder / "model.json").write_text(json.dumps({**described, "operators": used}), "utf-8")


def run(folder: Path, path: str) -> int:
    # The reference kernels define the arithmetic; the fast ones round otherwise on each CPU.
    interpreter = Interpreter(path, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    indices = [detail["index"] for detail in interpreter.get_input_details()]
    inputs = dict(zip(indices, pickle.loads((folder / "inputs.pickle").read_bytes()), strict=True))
    for index, tensor in inputs.items():
        interpreter.resize_tensor_input(index, tensor.shape)
    try:
        interpreter.allocate_tensors()
        for index, tensor in inputs.items():
            interpreter.set_tensor(index, tensor)
        interpreter.invoke()
    except (RuntimeError, ValueError) as error:
        print(" ".join(str(error).split()))
        return 1 if "unresolved custom op" in str(error) else REJECTS_INPUTS
    details = interpreter.get_output_details()
    outputs = [np.asarray(interpreter.get_tensor(detail["index"])) for detail in details]
    (folder / "outputs.pickle").write_bytes(pickle.dumps(outputs))
    return 0


if __name__ == "__main__":
    work = describe if sys.argv[3:] else run
    sys.exit(work(Path(sys.argv[1]), sys.argv[2]))
