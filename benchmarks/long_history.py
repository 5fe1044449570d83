"""Times commands beside no history, a year of it and three years, as ratios of one run.

python -m benchmarks.long_history
"""

import shutil
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

import click
from msgspec.structs import replace

from benchmarks.make_history import write_history
from benchmarks.running import Runner, conditions
from report.history.formats import encode_run
from report.history.index import FOLDER
from report.history.store import History

_ONE_CASE = ("-s", "smoke", "-m", "test_add")


def _next_night(runner: Runner) -> float:
    """Records the last full night again, as a later build's."""
    history = History(runner.folder / "history")
    last = max(history.files(), key=lambda stored: (stored.size > 100_000, stored.header.order))
    now = datetime.now(UTC)
    toolchain = replace(last.header.toolchain, build=f"{time.time_ns()}", date=now)
    run = replace(last.read(), id=f"night-{time.time_ns()}", started=now, toolchain=toolchain)
    file = runner.folder / "night.json"
    file.write_bytes(b"".join(encode_run(run, lambda name: history.text(name) or "")))
    return runner.seconds("merge", file)


def _add_one_large_old_run(folder: Path, cases: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        write_history(Path(scratch), 1, cases)
        large, history = History(Path(scratch)), History(folder)
        run, first = large.files()[0].read(), history.series()["cpu"][0].header
        run = replace(run, id="large", started=first.started, toolchain=first.toolchain)
        if not history.path_of(run).exists():
            history.append(run, lambda name: large.text(name) or "")


@click.command(help=__doc__)
@click.option("--runs", default=365, show_default=True, help="In a year.")
@click.option("--cases", default=2500, show_default=True)
@click.option("--rounds", default=5, show_default=True)
@click.option("--keep", type=click.Path(path_type=Path), help="Keep the histories in this folder.")
def main(runs: int, cases: int, rounds: int, keep: Path | None) -> None:
    print(conditions())
    with tempfile.TemporaryDirectory() as scratch:
        runners = {years: Runner((keep or Path(scratch)) / str(years)) for years in (0, 1, 3)}
        for years, runner in runners.items():
            history = runner.folder / "history"
            if years and not history.exists():
                write_history(history, years * runs, cases)
            for made in (history / FOLDER, runner.folder / "public") if years else ():
                shutil.rmtree(made, ignore_errors=True)
            if years:
                print(f"from nothing, {years} year(s): {runner.seconds('report'):.1f} s")
            runner.seconds(*_ONE_CASE)

        commands: dict[str, Callable[[Runner], float]] = {
            "one case": lambda runner: runner.seconds(*_ONE_CASE),
            "one case, --no-record": lambda runner: runner.seconds(*_ONE_CASE, "--no-record"),
            "diff": lambda runner: runner.seconds("diff"),
            "recording a full night": _next_night,
        }
        for name, command in commands.items():
            lengths = [years for years in runners if years or command is not _next_night]
            # By turns, so that all meet the same neighbours.
            taken = [[command(runners[years]) for years in lengths] for _ in range(rounds)]
            times = list(map(median, zip(*taken, strict=True)))
            cells = (
                f"{y} year(s) {t:.2f} s ({t / times[0]:.2f}×)"
                for y, t in zip(lengths, times, strict=True)
            )
            print(f"{name}: {', '.join(cells)}")

        before = median(runners[1].seconds("diff") for _ in range(rounds))
        _add_one_large_old_run(runners[1].folder / "history", 10 * cases)
        runners[1].seconds("diff")
        after = median(runners[1].seconds("diff") for _ in range(rounds))
        print(
            f"diff, with one old run of {10 * cases:,} cases: {after:.2f} s ({after / before:.2f}×)"
        )


if __name__ == "__main__":
    main()
