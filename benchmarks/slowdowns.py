"""Counts how often `compare` finds a planted slowdown, or one that is not there, under load.

It fails unless 5% is found in 19 of 20 trials and 2% in most, and at most one in 100 comparisons of
equally fast builds shows any change.
"""

import multiprocessing
import os
import random
import secrets
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import click
import numpy as np

import zoo_runner
from benchmarks.running import conditions
from benchmarks.slow_compiler import write_model, write_toolchain
from zoo_checker.results import COMPILE_MEMORY, COMPILE_TIME, LATENCY, Difference, Effect, Method
from zoo_checker.toolchain.locate import RUN, compiler_libraries, locate_tools

Trial = dict[str, Difference]
_PLANTED = (LATENCY, COMPILE_TIME)


def neighbour() -> None:
    """Computes and sweeps memory by turns, and now and then rests, as a build does."""
    large, small = np.ones(1 << 24), np.ones(1 << 10)
    while True:
        values, end = random.choice((large, small)), time.monotonic() + random.uniform(0.05, 1)
        while time.monotonic() < end:
            values += 1
        time.sleep(random.choice((0, 0, 0, 0.1)))


@contextmanager
def loading(processes: int) -> Iterator[None]:
    neighbours = [multiprocessing.Process(target=neighbour, daemon=True) for _ in range(processes)]
    for process in neighbours:
        process.start()
    try:
        yield
    finally:
        for process in neighbours:
            process.kill()


def trial(folder: Path, ratio: float) -> Trial:
    """Names of random lengths move the code and the data within the modules."""
    base, new = (folder / secrets.token_hex(random.randint(3, 30)) for _ in range(2))
    (found,) = zoo_runner.compare(
        folder / "layers",
        base=write_toolchain(base),
        new=write_toolchain(new, latency=ratio, compile_time=ratio),
        workdir=folder / "work",
    ).cases
    timed = {key: found.figures.get(key) for key in (*_PLANTED, COMPILE_MEMORY)}
    if not all(one and one.method is not Method.EQUAL for one in timed.values()):
        raise click.ClickException(f"not all was timed: {found}")
    return {key: found.figures[key] for key in timed}


def copies_trial(folder: Path) -> Trial:
    """Two copies of the real compiler, written in pieces of other sizes, as installers do."""
    real = locate_tools(None)
    sides = {}
    for side, piece in zip(("base", "new"), random.sample((1 << 12, 1 << 23), 2), strict=True):
        sides[side] = copy = folder / side
        shutil.rmtree(copy, ignore_errors=True)
        copy.mkdir()
        (copy / RUN).symlink_to(real.executable(RUN)[0])
        linker = real.compiler.with_name("iree-lld")
        for file in (real.compiler, linker, *compiler_libraries(real.compiler)):
            with file.open("rb") as source, (copy / file.name).open("wb", buffering=0) as target:
                shutil.copyfileobj(source, target, piece)
            shutil.copymode(file, copy / file.name)
    (found,) = zoo_runner.compare(
        folder / "layers",
        base=sides["base"],
        new=sides["new"],
        timing="compile",
        workdir=folder / "work",
    ).cases
    return {key: found.figures[key] for key in (COMPILE_TIME, COMPILE_MEMORY)}


def summary(key: str, trials: list[Trial]) -> str:
    found = [one[key] for one in trials]
    changes = Counter(one.change for one in found).most_common()
    ratios = [one.ratio or 0 for one in found]
    return (
        f"  {key:20} {', '.join(f'{count} {change}' for change, count in changes)}; "
        f"ratios {min(ratios):.3f} to {max(ratios):.3f}; "
        f"{median(one.pairs for one in found):.0f} pairs in the median"
    )


def meets_the_goal(ratio: float, trials: list[Trial]) -> bool:
    if ratio == 1:
        return sum(any(one.has_moved for one in t.values()) for t in trials) <= len(trials) / 100
    fewest = min(sum(one[key].change is Effect.WORSE for one in trials) for key in _PLANTED)
    return fewest >= 0.95 * len(trials) if ratio >= 1.05 else fewest > len(trials) / 2


@click.command(help=__doc__)
@click.option("--trials", default=20, help="For each slowdown.")
@click.option("--equal-trials", default=100)
@click.option("--copy-trials", default=10, help="Of two copies of one compiler.")
@click.option("--load", default=os.cpu_count(), help="Busy processes. Default: one for each core.")
def main(trials: int, equal_trials: int, copy_trials: int, load: int) -> None:
    click.echo(f"{conditions()}; {load} busy processes")
    met = []
    with tempfile.TemporaryDirectory() as scratch, loading(load):
        folder = write_model(Path(scratch, "layers")).parent
        kinds = (
            ("5% slower", 1.05, trials, partial(trial, folder, 1.05)),
            ("2% slower", 1.02, trials, partial(trial, folder, 1.02)),
            ("Equally fast", 1, equal_trials, partial(trial, folder, 1)),
            ("Copies of one compiler", 1, copy_trials, partial(copies_trial, folder)),
        )
        for title, ratio, count, one_trial in kinds:
            started = time.monotonic()
            if found := [one_trial() for _ in range(count)]:
                click.echo(f"{title}, {(time.monotonic() - started) / count:.0f} s a trial:")
                click.echo("\n".join(summary(key, found) for key in found[0]))
                met.append(meets_the_goal(ratio, found))
    if not all(met):
        raise click.ClickException("too many misses or false alarms")


if __name__ == "__main__":
    main()
