"""Times --help, and what checking one model adds to the time of IREE's own tools on it."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from benchmarks.running import Runner, conditions
from zoo_checker.results import Stage
from zoo_checker.toolchain.locate import IMPORT, locate_tools


def seconds_of(*argv: str) -> float:
    started = time.monotonic()
    subprocess.run(argv, check=True, capture_output=True)
    return time.monotonic() - started


def whole_and_irees_work(runner: Runner, *arguments: object) -> tuple[float, float]:
    """The work is that of the three tools, without the importer's start."""
    whole = runner.seconds(*arguments)
    (result,) = runner.last_run().results
    return whole, sum(result.seconds[stage] for stage in (Stage.IMPORT, Stage.COMPILE, Stage.RUN))


@click.command(help=__doc__)
@click.option("--zoo", required=True, type=click.Path(exists=True, resolve_path=True))
@click.option("-m", "--model", default="mnist-8")
@click.option("--rounds", default=11)
def main(zoo: str, model: str, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        runner = Runner(Path(scratch))
        rows = [
            (
                seconds_of(sys.executable, "-c", ""),
                runner.seconds("--help"),
                seconds_of(*locate_tools(None).executable(IMPORT), "--help"),
                *whole_and_irees_work(runner, "--zoo", zoo, "-m", model),
            )
            for _ in range(rounds)
        ]
    python, answering, start, whole, work = map(statistics.median, zip(*rows, strict=True))
    click.echo(conditions())
    click.echo(f"--help: {answering:.2f} s, {answering / python:.1f}× a Python that does nothing")
    click.echo(f"{model}: {whole:.2f} s")
    for what, own in (("with its importer's start", start + work), ("at work alone", work)):
        click.echo(f"  {whole - own:.2f} s on top of IREE's {own:.2f} s {what}: {whole / own:.2f}×")


if __name__ == "__main__":
    main()
