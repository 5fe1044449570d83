"""The warm process that holds PyTorch. Light, so that a check can start it first of all."""

import sys
from pathlib import Path

from zoo_checker.processes.warm import Program
from zoo_checker.toolchain.locate import Tools

_LOADER = Path(__file__).with_name("load_torch.py")


def warm_torch(tools: Tools) -> Program:
    variables = (("IREE_PACKAGE", str(tools.package)),) if tools.package else ()
    return Program(Path(sys.executable), str(_LOADER), forks=True, variables=variables)


def mentions_torch(file: Path) -> bool:
    """Loading PyTorch takes seconds, which a file of ONNX cases is spared."""
    return b"torch" in file.read_bytes()
