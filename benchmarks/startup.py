"""Times --help, and what checking one model adds to the time of IREE's own tools on it."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from benchmarks.running import Runner
from zoo_checker.results import Stage


def bare_python() -> float:
    started = time.monotonic()
    subprocess.run([sys.executable, "-c", ""], check=True)
    return time.monotonic() - started


def added_to_irees_own(runner: Runner, *arguments: object) -> tuple[float, float]:
    """The importer's start is not counted as IREE's: only the work that each tool then does."""
    whole = runner.seconds(*arguments)
    (result,) = runner.last_run().results
    own = sum(result.seconds[stage] for stage in (Stage.IMPORT, Stage.COMPILE, Stage.RUN))
    return whole - own, own


@click.command(help=__doc__)
@click.option("--zoo", required=True, type=click.Path(exists=True, resolve_path=True))
@click.option("-m", "--model", default="mnist-8")
@click.option("--rounds", default=11)
def main(zoo: str, model: str, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        runner = Runner(Path(scratch))
        rows = [
            (
                bare_python(),
                runner.seconds("--help"),
                *added_to_irees_own(runner, "--zoo", zoo, "-m", model),
            )
            for _ in range(rounds)
        ]
    python, answering, added, own = map(statistics.median, zip(*rows, strict=True))
    click.echo(f"--help: {answering:.2f} s, {answering / python:.1f}× a Python that does nothing")
    click.echo(f"{model}: {added:.2f} s on top of IREE's {own:.2f} s, so {1 + added / own:.2f}×")


if __name__ == "__main__":
    main()
