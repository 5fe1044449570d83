"""Times the same cases in three ways, side by side: stock commands, the floor, and Zoo Runner.

Stock is iree-import-onnx, iree-compile and iree-run-module as pip installs them. The floor is the
native compiler and runtime alone, on MLIR imported beforehand. Zoo Runner is its whole process.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
from joblib import Parallel, cpu_count, delayed

from benchmarks.running import Runner, absolute, conditions
from zoo_checker.execution.plan import make_plan
from zoo_checker.execution.request import Request, set_up
from zoo_checker.results import Cause, Result, Stage, Status
from zoo_checker.toolchain.commands import MODULE_FILE
from zoo_checker.toolchain.locate import COMPILE, IMPORT, RUN
from zoo_checker.triage.lab import Examined, Lab

_STAGES = {IMPORT: Stage.IMPORT, COMPILE: Stage.COMPILE, RUN: Stage.RUN}
_OUTPUTS = "set*_output_*"

Commands = list[tuple[Stage, list[str]]]


@dataclass(frozen=True)
class Ending:
    """With the same outputs, the comparison has the same verdict."""

    failed_at: Stage | None
    outputs: dict[str, bytes]


def stock(case: Examined) -> Commands:
    scripts = Path(sys.executable).parent
    return [
        (_STAGES[tool], [str(scripts / tool), *(w for w in words if "disable-threading" not in w)])
        for tool, *words in case.bench.commands
    ]


def floor(case: Examined) -> Commands:
    return [
        (_STAGES[tool], [*case.tools.executable(tool), *words])
        for tool, *words in case.bench.commands
        if tool != IMPORT
    ]


def outputs_in(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.glob(_OUTPUTS)}


def ending_of(case: Examined) -> Ending:
    result = case.result
    is_refusal = result.status is Status.FAILED and result.cause is not Cause.MISMATCH
    return Ending(result.stage if is_refusal else None, outputs_in(case.bench.folder))


def first_failure(commands: Commands, folder: Path) -> Stage | None:
    for stage, argv in commands:
        if subprocess.run(argv, cwd=folder, capture_output=True, check=False).returncode:
            return stage
    return None


def play(
    cases: Sequence[Examined], commands_of: Callable[[Examined], Commands], jobs: int
) -> tuple[float, list[Ending]]:
    folders = [case.bench.folder for case in cases]
    for folder in folders:
        for product in (folder / MODULE_FILE, *folder.glob(_OUTPUTS)):
            product.unlink(missing_ok=True)
    started = time.monotonic()
    stages = Parallel(jobs, backend="threading", batch_size=1)(
        delayed(first_failure)(commands_of(case), case.bench.folder) for case in cases
    )
    seconds = time.monotonic() - started
    return seconds, list(map(Ending, stages, map(outputs_in, folders)))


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
@click.option(
    "--rounds", default=4, type=click.IntRange(1), help="Of the floor and Zoo Runner, in turn."
)
def main(sources: list[str], every: int, jobs: int, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        runner = Runner(Path(scratch))
        request = Request(workdir=runner.workdir, sources=sources)
        with Lab(request) as lab:
            cases = prepared(lab, request, every, jobs)
            endings = list(map(ending_of, cases))
            names = runner.folder / "cases.txt"
            names.write_text("\n".join(case.result.case for case in cases), encoding="utf-8")
            check = [*(f"--source={s}" for s in sources), "--tests-file", names, "-j", jobs]
            runner.seconds(*check, "-p")

            floors, ours = [], []
            for number in range(rounds):
                # Midway, so that a drift in the machine's speed favours neither.
                if number == rounds // 2:
                    stock_seconds, stock_endings = play(cases, stock, jobs)
                floors.append(play(cases, floor, jobs)[0])
                ours.append(runner.seconds(*check))
                click.echo(f"floor {floors[-1]:.1f} s, Zoo Runner {ours[-1]:.1f} s", err=True)

        recorded = {result.case: gist(result) for result in runner.last_run().results}
    differing = [
        case.result.case
        for case, ending, stock_ending in zip(cases, endings, stock_endings, strict=True)
        if ending != stock_ending or recorded[case.result.case] != gist(case.result)
    ]
    passed = sum(case.result.status is Status.PASSED for case in cases)
    # Means, since the medians could come from rounds in which the machine's speed differed.
    least, own = statistics.fmean(floors), statistics.fmean(ours)
    click.echo(conditions())
    click.echo(f"{len(cases)} cases, of which {passed} pass; {jobs} jobs")
    click.echo(f"  stock commands {stock_seconds:7.1f} s  {stock_seconds / own:.2f}× Zoo Runner")
    click.echo(f"  floor          {least:7.1f} s")
    click.echo(f"  Zoo Runner     {own:7.1f} s  {own / least:.2f}× the floor")
    if differing:
        raise click.ClickException(f"the verdicts differ for {', '.join(differing)}")
    click.echo("  The verdicts are the same.")


if __name__ == "__main__":
    main()
