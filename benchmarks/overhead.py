"""Times the same cases in three ways, side by side: stock commands, the floor, and Zoo Runner.

Stock is iree-import-onnx, iree-compile and iree-run-module as pip installs them. The floor is the
native compiler and runtime alone, on MLIR imported beforehand. Zoo Runner is its whole process.
"""

import statistics
import tempfile
from pathlib import Path

import click
from joblib import Parallel, cpu_count, delayed

from benchmarks.by_hand import ByHand, floor, stock
from benchmarks.running import Runner, absolute, conditions
from benchmarks.turns import Contender, race
from zoo_checker.execution.plan import make_plan
from zoo_checker.execution.request import Request, set_up
from zoo_checker.results import Result, Status
from zoo_checker.triage.lab import Examined, Lab

_TURNS = {"floor": 1, "stock": 4}


def gist(result: Result) -> tuple[object, ...]:
    return result.status, result.stage, result.cause


def prepared(lab: Lab, request: Request, every: int, jobs: int) -> list[Examined]:
    """Each with its MLIR, inputs and commands. The longest first, which favours the floor."""
    plan = make_plan(request, set_up(request))
    cases: list[Examined] = Parallel(jobs, backend="threading", batch_size=1)(
        delayed(lab.examine)(task, plan.setup.tools) for task in plan.tasks[::every]
    )
    return sorted(cases, key=lambda case: -sum(case.result.seconds.values()))


@click.command(help=__doc__)
@click.option("-s", "--source", "sources", multiple=True, default=["ops"], callback=absolute)
@click.option("--every", default=1, help="Take each Nth case.")
@click.option("-j", "--jobs", default=cpu_count())
@click.option("--laps", default=1, type=click.IntRange(1), help="Of the slowest of the three.")
@click.option("--with-stock/--without-stock", default=True)
def main(sources: list[str], every: int, jobs: int, laps: int, with_stock: bool) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        runner = Runner(Path(scratch))
        request = Request(workdir=runner.workdir, sources=sources)
        with Lab(request) as lab:
            cases = prepared(lab, request, every, jobs)
            names = runner.folder / "cases.txt"
            names.write_text("\n".join(case.result.case for case in cases), encoding="utf-8")
            check = [*(f"--source={s}" for s in sources), "--tests-file", names, "-j", jobs]
            runner.seconds(*check, "-p")

            ways = {"floor": floor, "stock": stock} if with_stock else {"floor": floor}
            by_hand = {n: ByHand(cases, way, runner.folder / n, jobs) for n, way in ways.items()}
            ours = Contender("Zoo Runner", lambda: runner.start(check), runner.finish)
            others = [Contender(n, way.start, way.finish, _TURNS[n]) for n, way in by_hand.items()]
            race([ours, *others], laps)
        recorded = {result.case: gist(result) for result in runner.last_run().results}

    passed = sum(case.result.status is Status.PASSED for case in cases)
    click.echo(f"{conditions()}\n{len(cases)} cases, of which {passed} pass; {jobs} jobs")
    show_times(ours, *others)
    differing = {c.result.case for c in cases if recorded[c.result.case] != gist(c.result)}
    if differing := differing.union(*(way.differing for way in by_hand.values())):
        raise click.ClickException(f"the verdicts differ for {', '.join(sorted(differing))}")
    click.echo("  The verdicts are the same.")


def show_times(ours: Contender, least: Contender, most: Contender | None = None) -> None:
    for contender in filter(None, (most, least, ours)):
        each = ", ".join(f"{lap:.1f}" for lap in contender.laps)
        click.echo(f"  {contender.name:11}{statistics.fmean(contender.laps):7.1f} s  ({each})")
    own = statistics.fmean(ours.laps)
    click.echo(f"  Zoo Runner ÷ floor: {own / statistics.fmean(least.laps):.2f}")
    if most:
        click.echo(f"  stock ÷ Zoo Runner: {statistics.fmean(most.laps) / own:.2f}")


if __name__ == "__main__":
    main()
