"""Checks the same cases again and again, and then with other flags under the same name.

It fails if an unchanged compiler raises an alarm, or if the other flags raise none.
"""

import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path

import click

from benchmarks.running import Runner, absolute
from report.analysis.figures import FIGURES
from report.analysis.steps import Step
from report.history.comparison import against_predecessors
from report.quantities import step_words
from zoo_checker.results import Run


def show_noise(runs: Sequence[Run]) -> None:
    click.echo("Of a value to the median of its case, the 99th percentile and the largest:")
    for figure in FIGURES:
        ratios = []
        for results in zip(*(run.results for run in runs), strict=True):
            values = [value for result in results if (value := getattr(result, figure.key))]
            ratios += [value / statistics.median(values) for value in values]
        if ratios[1:]:
            high = statistics.quantiles(ratios, n=100, method="inclusive")[-1]
            click.echo(f"  {figure.title:28} {high:.2f}× {max(ratios):.2f}× of {len(ratios):,}")


def show_steps(title: str, steps: Sequence[Step]) -> None:
    click.echo(f"{title}: {len(steps)} steps")
    for step in steps:
        click.echo("  {} {}: {} -> {} ({})".format(step.case, step.figure.title, *step_words(step)))


@click.command(help=__doc__)
@click.option("-s", "--source", "sources", multiple=True, default=["smoke"], callback=absolute)
@click.option("-m", "--model", default="*")
@click.option("--repeats", default=8)
@click.option("--flags", default="--iree-opt-level=O3")
@click.option("--worse-flags", default="--iree-opt-level=O0")
@click.option("--keep", type=click.Path(file_okay=False), help="Work there, and leave the history.")
def main(
    sources: list[str], model: str, repeats: int, flags: str, worse_flags: str, keep: str | None
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        runner, runs, steps = Runner(Path(keep or scratch).absolute()), [], []
        check = [*(f"--source={source}" for source in sources), "--name=cpu", "--benchmark"]
        for compile_args in [*[flags] * repeats, worse_flags]:
            runner.seconds(*check, "-m", model, "-c", compile_args)
            runs.append(runner.last_run())
            steps.append(against_predecessors(runner.history, runs[-1]).diff.steps)
    unchanged = [step for found in steps[:-1] for step in found]
    show_noise(runs[:-1])
    show_steps(f"{repeats} runs with {flags}", unchanged)
    show_steps(f"Then with {worse_flags}", steps[-1])
    if any(step.worse for step in unchanged) or not any(step.worse for step in steps[-1]):
        raise click.ClickException("a false alarm, or a missed one")


if __name__ == "__main__":
    main()
