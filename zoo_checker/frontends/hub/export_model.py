"""Exports a part of a Hub model, in a copy of the process of preload.py. It writes into FOLDER:

export_model.py FOLDER ORDER SIZES DTYPE MODE dynamic|static   the model, its data, and case.json
export_model.py FOLDER ORDER SIZES DTYPE                       outputs.pickle: what rounding does
"""

import json
import os
import pickle
import sys
import tempfile
from pathlib import Path

import msgspec

from zoo_checker.frontends.hub.examples import Examples
from zoo_checker.frontends.hub.loading import download, load, load_libraries
from zoo_checker.frontends.hub.order import Order
from zoo_checker.frontends.hub.parts import prepare
from zoo_checker.frontends.python.export_module import export, spreads
from zoo_checker.frontends.python.run_cases import save, seed


def main(folder: Path, order_file: str, sizes: str, dtype: str, *route: str) -> None:
    os.environ["TMPDIR"] = tempfile.tempdir = str(folder)
    order = msgspec.json.decode(Path(order_file).read_bytes(), type=Order)
    load_libraries()
    files = download(order)
    seed()
    examples = Examples(files, json.loads(sizes))
    model = load(files)
    part = prepare(model, order.part, examples)
    if not route:
        inputs = pickle.loads((folder / "inputs.pickle").read_bytes())
        (folder / "outputs.pickle").write_bytes(pickle.dumps(spreads(part.module, inputs, dtype)))
        return
    mode, axes = route[0], part.dynamic_axes if route[1] == "dynamic" else None
    try:
        arrays, outputs, _ = export(part.module, part.inputs, None, folder, mode, dtype, axes)
    except Exception:
        if not hasattr(model, "set_attn_implementation"):
            raise
        # PyTorch cannot export its own fused attention after some models' reshapes, such as T5's.
        model.set_attn_implementation("eager")
        arrays, outputs, _ = export(part.module, part.inputs, None, folder, mode, dtype, axes)
    save(folder / "test_data_set_0", "input", arrays)
    save(folder / "test_data_set_0", "output", outputs)
    about = {"eager": True, "identity": order.revision, "dimensions": examples.sizes}
    (folder / "case.json").write_text(json.dumps(about), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
