"""The compiler's and the runtime's command lines. Paths are relative to a case's folder."""

from zoo_checker.results import Target
from zoo_checker.toolchain.locate import COMPILE, RUN

MLIR_FILE = "model.mlir"
MODULE_FILE = "model.vmfb"
NO_THREADS = "mlir-disable-threading"
# The compiler writes this folder just before code generation, with a file for each dispatch.
DISPATCH_FOLDER = "dispatches"
DUMP_DISPATCHES = (
    f"--iree-hal-dump-executable-sources-to={DISPATCH_FOLDER}",
    "--mlir-print-debuginfo",
)


def compile_command(target: Target, mlir_file: str = MLIR_FILE) -> list[str]:
    return [COMPILE, mlir_file, "-o", MODULE_FILE, *target.compile_flags]


def run_command(target: Target, function: str) -> list[str]:
    # The runtime trims spaces from a flag's value, and then one pair of quotes.
    if function != function.strip().strip('"'):
        function = f'"{function}"'
    return [RUN, f"--module={MODULE_FILE}", f"--function={function}", *target.run_flags]
