"""A stand-in for iree-compile that plants a slowdown of known size, and a model to plant it in.

The model repeats one layer until its values have long settled, so more rounds cost more time and
give the same answer. The compiler's own time is stretched by spinning after the real one has ended.
"""

import resource
import shlex
import subprocess
import sys
from pathlib import Path

ROUNDS = 100
_WIDTH = 64
_MATRIX = f"tensor<{_WIDTH}x{_WIDTH}xf32>"
_MODEL = f"""module @layers {{
  func.func @main(%start: {_MATRIX}, %weights: {_MATRIX}) -> {_MATRIX} {{
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %rounds = arith.constant {ROUNDS} : index
    %last = scf.for %n = %zero to %rounds step %one iter_args(%x = %start) -> {_MATRIX} {{
      %next = linalg.matmul ins(%x, %weights : {_MATRIX}, {_MATRIX})
        outs(%start : {_MATRIX}) -> {_MATRIX}
      scf.yield %next : {_MATRIX}
    }}
    return %last : {_MATRIX}
  }}
}}
"""


def write_model(folder: Path) -> Path:
    # Not at the top, since every compilation would load it.
    import numpy as np

    start, weights = np.random.default_rng(0).random((2, _WIDTH, _WIDTH), np.float32)
    weights /= _WIDTH
    settled = start @ np.linalg.inv(np.eye(_WIDTH) - weights)
    folder.mkdir(parents=True)
    (folder / "model.mlir").write_text(_MODEL, encoding="utf-8")
    for name, values in {"input_0": start, "input_1": weights, "output_0": settled}.items():
        np.save(folder / name, values.astype(np.float32))
    return folder


def write_toolchain(
    folder: Path, *, latency: float = 1, compile_time: float = 1, version: str = "3.15.0.dev1"
) -> Path:
    """The slowdowns are ratios. Modules from folders of different names are never identical."""
    from zoo_checker.toolchain.locate import BENCHMARK, RUN, locate_tools

    real = locate_tools(None)
    planted = [folder.name, str(round(ROUNDS * latency)), str(compile_time)]
    command = [sys.executable, "-IS", __file__, *planted, str(real.compiler)]
    folder.mkdir(parents=True)
    (folder / "iree-compile").write_text(
        "#!/bin/sh\n"
        f"[ \"$1\" = --version ] && exec echo 'IREE compiler version {version}'\n"
        f'exec {shlex.join(command)} "$@"\n',
        encoding="utf-8",
    )
    (folder / "iree-compile").chmod(0o755)
    for tool in (RUN, BENCHMARK):
        (folder / tool).symlink_to(real.executable(tool)[0])
    return folder


def _processor_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def main(name: str, rounds: str, compile_time: str, compiler: str, *arguments: str) -> int:
    if not arguments[0].endswith(".mlir"):
        return subprocess.call([compiler, *arguments])
    text = Path(arguments[0]).read_text(encoding="utf-8")
    text = text.replace(f"constant {ROUNDS} : index", f"constant {rounds} : index")
    text = text.replace("@layers", f'@"layers_{name}"')
    ended = subprocess.run([compiler, "-", *arguments[1:]], input=text, text=True, check=False)
    end = float(compile_time) * _processor_seconds()
    while _processor_seconds() < end:
        pass
    return ended.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
