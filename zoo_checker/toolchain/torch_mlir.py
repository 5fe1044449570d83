"""Finds torch-mlir's importer and optimizer, in a build or an installation."""

import os
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from zoo_checker.errors import SetupError
from zoo_checker.processes.child import run
from zoo_checker.toolchain.identify import QUERY_LIMITS

IMPORTER, OPTIMIZER = "torch-mlir-import-onnx", "torch-mlir-opt"
TO_LINALG = (
    "--torch-onnx-to-torch-backend-pipeline",
    "--torch-backend-to-linalg-on-tensors-backend-pipeline",
)
# Of a build inside LLVM's, of one outside it, of `pip install --target`, and of an environment.
_PACKAGE_PLACES = (
    "tools/torch-mlir/python_packages/torch_mlir",
    "python_packages/torch_mlir",
    ".",
    "lib/python*/*-packages",
)


@dataclass(frozen=True)
class TorchMlir:
    programs: dict[str, tuple[str, ...]]
    version: str


@cache
def locate_torch_mlir(folder: Path, *, to_linalg: bool) -> TorchMlir:
    places = (
        found for place in _PACKAGE_PLACES for found in folder.glob(f"{place}/torch_mlir/tools")
    )
    site = next((tools.parents[1] for tools in places), None)
    programs = {}
    ways: list[tuple[str, ...]] = []
    if site:
        # An environment's own Python, if it has onnx; else ours, which does.
        pythons = (str(folder / "bin" / "python"), sys.executable)
        module = ("-P", "-m", "torch_mlir.tools.import_onnx")
        ways = [("env", f"PYTHONPATH={site}", python, *module) for python in pythons]
    ways += [(str(folder / place / IMPORTER),) for place in ("", "bin")]
    programs[IMPORTER] = _first_that_works(IMPORTER, ways, folder)
    if to_linalg:
        homes = (*([site / "torch_mlir" / "_mlir_libs"] if site else []), folder / "bin", folder)
        ways = [(str(home / OPTIMIZER),) for home in homes]
        programs[OPTIMIZER] = _first_that_works(OPTIMIZER, ways, folder)
    wheels = site.glob("torch_mlir-*.dist-info") if site else ()
    return TorchMlir(programs, next((info.stem.partition("-")[2] for info in wheels), "local"))


def _first_that_works(name: str, ways: list[tuple[str, ...]], folder: Path) -> tuple[str, ...]:
    why = f"there is no {name} in it"
    for argv in ways:
        if os.access(argv[2] if argv[0] == "env" else argv[0], os.X_OK):
            ended = run([*argv, "--help"], QUERY_LIMITS)
            if ended.ok:
                return argv
            why = f"{name} cannot start: {ended.summary}"
    raise SetupError(f"--torch-mlir {folder}: {why}")
