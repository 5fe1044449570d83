"""`evaluate.py FOLDER MODEL` is `run_onnxruntime.py` with onnx's own evaluator, in numpy."""

import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
from onnx.reference import ReferenceEvaluator


def main(folder: Path, model: str) -> None:
    feed = pickle.loads((folder / "inputs.pickle").read_bytes())
    with warnings.catch_warnings(action="ignore"):
        outputs = ReferenceEvaluator(model).run(None, feed)
    (folder / "outputs.pickle").write_bytes(pickle.dumps(list(map(np.asarray, outputs))))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
