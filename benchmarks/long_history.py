"""Times commands beside no history, a year of it and more years, as ratios of one run.

python -m benchmarks.long_history
"""

import shutil
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime
from operator import truediv
from pathlib import Path
from statistics import fmean, median

import click
from msgspec.structs import replace

from benchmarks.make_history import write_history
from benchmarks.running import Runner, conditions
from benchmarks.turns import Contender, Process, race
from report.history.formats import encode_run
from report.history.index import FOLDER
from report.history.store import History
from zoo_checker.results import Run

_ONE_CASE = ("-s", "smoke", "-m", "test_add")

Command = Callable[[Runner], float]


def _next_night(runner: Runner) -> float:
    """Records the last full night again, as a later build's."""
    history = runner.history
    last = max(history.files(), key=lambda stored: (stored.size > 100_000, stored.header.order))
    toolchain = replace(last.header.toolchain, build=f"{time.time_ns()}", date=datetime.now(UTC))
    return _record_anew(runner, replace(last.read(), toolchain=toolchain))


def _older_build(runner: Runner) -> float:
    """Records one case with the build of 30 nights before the last."""
    nights = [stored for stored in runner.history.series()["cpu"] if stored.size > 100_000]
    run = nights[-31:][0].read()
    return _record_anew(runner, replace(run, results=run.results[:1]))


def _record_anew(runner: Runner, run: Run) -> float:
    run = replace(run, id=f"anew-{time.time_ns()}", started=datetime.now(UTC))
    history, file = runner.history, runner.folder / "anew.json"
    file.write_bytes(b"".join(encode_run(run, lambda name: history.text(name) or "")))
    return runner.seconds("merge", file)


def _add_one_large_old_run(folder: Path, cases: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        write_history(Path(scratch), 1, cases)
        large, history = History(Path(scratch)), History(folder)
        run, first = large.files()[0].read(), history.series()["cpu"][0].header
        run = replace(run, id="large", started=first.started, toolchain=first.toolchain)
        history.append(run, lambda name: large.text(name) or "")


def _rounds(command: Command, runners: list[Runner], rounds: int) -> list[list[float]]:
    """Returns each runner's times. They take turns, there and back, to meet the same neighbours."""
    times: dict[Runner, list[float]] = {runner: [] for runner in runners}
    for number in range(rounds):
        for runner in reversed(runners) if number % 2 else runners:
            times[runner].append(command(runner))
    return list(times.values())


def _cost(times: list[float], baseline: list[float]) -> str:
    """The ratio is taken within each round, where both met the same machine."""
    return f"{median(times):.2f} s ({median(map(truediv, times, baseline)):.2f}×)"


def _remove_index_and_site(runner: Runner) -> None:
    for made in (runner.folder / "history" / FOLDER, runner.folder / "public"):
        shutil.rmtree(made, ignore_errors=True)


def _from_nothing(runner: Runner) -> Contender:
    def start() -> Process:
        _remove_index_and_site(runner)
        return runner.start(["report"])

    return Contender(str(runner.checkout), start, runner.finish)


def _against_checkout(history: Path, checkout: Path) -> float:
    """Returns our time to render from nothing, divided by that checkout's."""
    with tempfile.TemporaryDirectory() as scratch:
        runners = Runner(Path(scratch, "ours")), Runner(Path(scratch, "other"), checkout)
        for runner in runners:
            shutil.copytree(history, runner.folder / "history")
        ours, other = map(_from_nothing, runners)
        race([ours, other], 3)
    return fmean(ours.laps) / fmean(other.laps)


@click.command(help=__doc__)
@click.option("--runs", default=365, show_default=True, help="In a year.")
@click.option("--years", "longer", default=[3], multiple=True, type=click.IntRange(2))
@click.option(
    "--calm",
    is_flag=True,
    help="Change no verdict before the last year, so that all histories have the same news.",
)
@click.option("--cases", default=2500, show_default=True)
@click.option("--rounds", default=12, show_default=True)
@click.option("--keep", type=click.Path(path_type=Path), help="Keep the histories in this folder.")
@click.option(
    "--against",
    type=click.Path(exists=True, resolve_path=True, path_type=Path),
    help="Another checkout of Zoo Runner, to render a year from nothing beside this one.",
)
def main(
    runs: int,
    longer: list[int],
    calm: bool,
    cases: int,
    rounds: int,
    keep: Path | None,
    against: Path | None,
) -> None:
    print(conditions())
    with tempfile.TemporaryDirectory() as scratch:
        top = (keep or Path(scratch)) / ("calm" if calm else "")
        runners = {years: Runner(top / str(years)) for years in (0, 1, *longer)}
        for years, runner in runners.items():
            history = runner.folder / "history"
            if years and not history.exists():
                write_history(history, years * runs, cases, calm * (years - 1) * runs)
            if years:
                _remove_index_and_site(runner)
                print(f"from nothing, {years} year(s): {runner.seconds('report'):.1f} s")
            if years == 1 and against:
                print(f"  {_against_checkout(history, against):.2f}× the time of {against}")
            runner.seconds(*_ONE_CASE)

        commands: dict[str, Command] = {
            "one case": lambda runner: runner.seconds(*_ONE_CASE),
            "one case, --no-record": lambda runner: runner.seconds(*_ONE_CASE, "--no-record"),
            "choosing a turn": lambda runner: runner.seconds("-s", "smoke", "--rotate", 3, "-p"),
            "diff": lambda runner: runner.seconds("diff"),
            "recording one case of an older build": _older_build,
            "recording a full night": _next_night,
        }
        for name, command in commands.items():
            needs_history = command in (_older_build, _next_night)
            lengths = [years for years in runners if years or not needs_history]
            times = _rounds(command, [runners[years] for years in lengths], rounds)
            cells = (
                f"{y} year(s) {_cost(t, times[0])}" for y, t in zip(lengths, times, strict=True)
            )
            print(f"{name}: {', '.join(cells)}")

        plain = runners[1]
        large = Runner(Path(scratch, "large"))
        shutil.copytree(plain.folder / "history", large.folder / "history")
        _add_one_large_old_run(large.folder / "history", 10 * cases)
        before, after = _rounds(commands["diff"], [plain, large], rounds)
        print(f"diff, with one old run of {10 * cases:,} cases: {_cost(after, before)}")


if __name__ == "__main__":
    main()
