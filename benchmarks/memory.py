"""Checks suites of several sizes, and prints the runner's own peak memory beside the first's.

Importer and runtime are real. The compiler is a stand-in, since 20,000 compilations take hours:
it hands out one real module, or for three cases in eight fails with a log of its own.
"""

import shlex
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import click
import psutil

from benchmarks.running import Runner, conditions
from zoo_checker.toolchain.locate import COMPILE, RUN, locate_tools

_STAND_IN = """#!/bin/sh
[ "$1" = --version ] && exec {compiler} --version
case "$PWD" in
  *[0-5]) yes "$PWD/model.mlir:1:1: error: failed to legalize operation 'torch.aten.x'" | head -40
          exit 1;;
esac
exec cp {module} model.vmfb
"""


def set_up(runner: Runner) -> tuple[Path, Path]:
    """Returns a case to copy, and the toolchain."""
    runner.seconds("-s", "ops", "-m", "test_abs", "--keep-artifacts")
    (module,) = runner.workdir.glob("artifacts/*/model.vmfb")
    (case,) = runner.workdir.glob("ops/*/test_abs")
    real, tools = locate_tools(None), runner.folder / "iree"
    tools.mkdir()
    paths = {"compiler": real.compiler, "module": module}
    script = _STAND_IN.format_map({key: shlex.quote(str(path)) for key, path in paths.items()})
    (tools / COMPILE).write_text(script, encoding="utf-8")
    (tools / COMPILE).chmod(0o755)
    (tools / RUN).symlink_to(real.executable(RUN)[0])
    return case, tools


def peak_bytes(runner: Runner, *arguments: object) -> int:
    """Sampled, as the system's own figure would include the children."""
    process, peak = runner.start(arguments), 0
    watched = psutil.Process(process.pid)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, watched.memory_info().rss)
        time.sleep(0.02)
    runner.finish(process)
    return peak


@click.command(help=__doc__)
@click.argument("sizes", nargs=-1, type=int, required=True)
@click.option("--nights", default=2, help="A later one has a standing to hold as well.")
def main(sizes: tuple[int, ...], nights: int) -> None:
    click.echo(conditions())
    with tempfile.TemporaryDirectory() as scratch:
        case, tools = set_up(Runner(Path(scratch)))
        first: list[int] = []
        for size in sizes:
            runner = Runner(Path(scratch, str(size)))
            for number in range(size):
                shutil.copytree(case, runner.folder / "suite" / f"test_operator_{number}")
            peaks = [peak_bytes(runner, "-s", "suite", "--iree", tools) for _ in range(nights)]
            first = first or peaks
            verdicts = sum(result.is_verdict for result in runner.last_run().results)
            for night, (peak, base) in enumerate(zip(peaks, first, strict=True), start=1):
                cost = f"{peak / 1e6:4.0f} MB  {peak / base:.2f}×"
                click.echo(f"{verdicts:6,} verdicts, night {night}: {cost}")


if __name__ == "__main__":
    main()
