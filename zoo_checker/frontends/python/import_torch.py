"""`import_torch.py turbine|fx PROGRAM.pt2 OUT.mlir` imports it with IREE's tools."""

import os
import sys
from pathlib import Path

import iree
import torch

CHANGES_STATE = 3


def main(route: str, program: str, out: str) -> None:
    # Another release of IREE has an importer of its own, but no PyTorch.
    if other := os.environ.get("IREE_PACKAGE"):
        iree.__path__ = [other, *iree.__path__]
    exported = torch.export.load(program)
    # Made functional and no more: what to decompose is for IREE to decide.
    functional = exported.run_decompositions({})
    if len(functional.graph_signature.output_specs) > len(functional.graph_signature.user_outputs):
        print("the module changes an input or a buffer, which then becomes an output")
        sys.exit(CHANGES_STATE)
    if route == "turbine":
        from iree.turbine import aot

        # Turbine applies these to a module by itself, but not to an exported program.
        decomposed = functional.run_decompositions(aot.current_aot_decompositions())
        aot.export(decomposed).save_mlir(out)
        return
    from iree.compiler.extras.fx_importer import FxImporter

    importer = FxImporter()
    importer.import_frozen_program(functional)
    Path(out).write_text(str(importer.module_op), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
