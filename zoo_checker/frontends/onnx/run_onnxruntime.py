"""`run_onnxruntime.py FOLDER MODEL` reads inputs.pickle in FOLDER and writes outputs.pickle.

Status 3 means that the model loaded, but not with these inputs; 4, that it did not load.
A program of its own, because onnxruntime too can crash or hang.
"""

import pickle
import re
import sys
from pathlib import Path

import onnxruntime

FAILED = 1
REJECTS_INPUTS = 3
REJECTS_MODEL = 4
# Any other error in a run is about the inputs, whatever its code.
ITS_OWN_LIMITS = re.compile(
    r"not[ _](yet )?implemented|not supported|\bunsupported\b|bad_alloc|failed to allocate",
    re.IGNORECASE,
)
NODE_NAME = re.compile(r"Name:'.*?' Status Message")


def load(model: str | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # The reference is each operator as written, not as fused.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def main(folder: Path, model: str) -> int:
    feed = pickle.loads((folder / "inputs.pickle").read_bytes())
    session = None
    try:
        session = load(model)
        outputs = session.run(None, feed)
    except MemoryError:
        raise
    except Exception as error:  # noqa: BLE001 - onnxruntime's errors share no base class
        print(" ".join(str(error).split()))
        if not session:
            return REJECTS_MODEL
        return FAILED if ITS_OWN_LIMITS.search(NODE_NAME.sub("", str(error))) else REJECTS_INPUTS
    (folder / "outputs.pickle").write_bytes(pickle.dumps(outputs))
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2]))
