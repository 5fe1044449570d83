"""IREE demotes f64 to f32 by default. We turn that off only for the models that it would spoil."""

import mmap
from pathlib import Path

from msgspec.structs import replace

from zoo_checker.results import Target

DEMOTION = "iree-input-demote-f64-to-f32"
NO_DEMOTION = f"--{DEMOTION}=false"
_BYTECODE = b"ML\xefR"


def may_hold_f64(mlir: Path) -> bool:
    """True for bytecode, whose types cannot be told by a search."""
    if not mlir.stat().st_size:
        return False
    with mlir.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        return text[:4] == _BYTECODE or text.find(b"f64") >= 0


def with_default_demotion(target: Target) -> Target:
    return replace(target, compile_flags=tuple(f for f in target.compile_flags if f != NO_DEMOTION))
