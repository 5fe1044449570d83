"""Chooses the chip to compile for when the compiler is older than the machine's GPU."""

import tempfile
from pathlib import Path

from zoo_checker.errors import SetupError
from zoo_checker.processes.child import run
from zoo_checker.toolchain.identify import QUERY_LIMITS
from zoo_checker.toolchain.locate import COMPILE, Tools

# Newest first. CUDA modules hold PTX, which the driver compiles for any card at least as new.
_CUDA_CHIPS = (121, 120, 110, 103, 100, 90, 89, 87, 86, 80, 75, 70, 61, 60)
_PROGRAM = """
func.func @chip(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = math.absf %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
"""


def chip_for_card(
    tools: Tools, backend: str, flag: str, card: str, default: str, *, compile_only: bool
) -> str:
    """Returns the card's own chip if the compiler knows it, else the best substitute.

    A build that compiles for no chip at all gets the card's: it is broken, and the cases show that.
    """

    def compiles(chip: str) -> bool:
        return _compiles(tools, f"--iree-hal-target-backends={backend}", f"--{flag}={chip}")

    if compiles(card):
        return card
    if backend == "cuda":
        older = (f"sm_{n}" for n in _CUDA_CHIPS if n < int(card.removeprefix("sm_")))
        return next(filter(compiles, older), card)
    if not compiles(default):
        return card
    if compile_only:
        return default
    raise SetupError(
        f"this IREE cannot compile for {card}, the chip of this machine's GPU, and code for "
        f"another AMD chip does not run on it. Choose a newer IREE with --iree VERSION, "
        f"or add -C to compile for {default} without running"
    )


def _compiles(tools: Tools, *flags: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "chip.mlir").write_text(_PROGRAM, encoding="utf-8")
        command = [*tools.executable(COMPILE), "chip.mlir", "-o", "chip.vmfb", *flags]
        return run(command, QUERY_LIMITS, cwd=Path(folder)).ok
