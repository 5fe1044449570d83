"""Times small PyTorch cases beside CHECKOUT, another checkout of Zoo Runner, at -j 2.

It needs the extra `torch`.
"""

import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean

import click

from benchmarks.running import Runner, conditions
from benchmarks.turns import Contender, race
from zoo_checker.results import Status

_CASES = """import torch
from zoo_runner import case

def layer(width):
    module = torch.nn.Sequential(torch.nn.Linear(width, 8), torch.nn.GELU())
    return module, [torch.randn(2, width)]

for width in range(2, 2 + {count}):
    case(lambda width=width: layer(width), name=f"linear_{{width}}")
"""


@click.command(help=__doc__)
@click.argument("checkout", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--cases", default=20, show_default=True)
def main(checkout: Path, cases: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "cases.py")
        file.write_text(_CASES.format(count=cases), encoding="utf-8")
        runners = Runner(Path(scratch, "ours")), Runner(Path(scratch, "other"), checkout)
        ours, other = (
            Contender(
                str(one.checkout), partial(one.start, ["-s", file, "-j", 2]), one.finish, turns
            )
            for one, turns in zip(runners, (1, 3), strict=True)
        )
        race([ours, other], 1)
        for runner in runners:
            if [result.status for result in runner.last_run().results] != [Status.PASSED] * cases:
                raise click.ClickException(f"not every case passed with {runner.checkout}")
    own, others = fmean(ours.laps), fmean(other.laps)
    click.echo(f"{conditions()}\n{own:.1f} s against {others:.1f} s: {others / own:.2f}× as fast")


if __name__ == "__main__":
    main()
