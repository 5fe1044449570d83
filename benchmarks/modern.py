"""Checks the modern suite, and prints its verdicts and what it cost beside IREE's own work.

Run it twice: the first run exports the models.
"""

import tempfile
import time
from pathlib import Path

import click

import zoo_runner
from benchmarks.running import conditions
from report.wording import outcome
from zoo_checker.results import Stage

_IREES_STAGES = (Stage.IMPORT, Stage.COMPILE, Stage.RUN)


@click.command(help=__doc__)
@click.option("--iree", help="A release or a build.")
@click.option("--mode", default="onnx", show_default=True)
@click.option("-j", "--jobs", default=2, show_default=True)
@click.option("-q", "--history", type=Path, help="Record the run there.")
def main(iree: str | None, mode: str, jobs: int, history: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        started = time.monotonic()
        run = zoo_runner.check(
            "modern",
            record=True,
            history=history or Path(scratch, "history"),
            site=Path(scratch, "site"),
            iree=iree,
            mode=mode,
            jobs=jobs,
            retries=0,
            keep_models=True,
        )
        wall = time.monotonic() - started
    print(conditions())
    for result in run.results:
        print(f"{result.case}: {outcome(result)}: {result.signature or result.message or ''}")
    irees = sum(r.seconds.get(stage, 0) for r in run.results for stage in _IREES_STAGES)
    cases = sum(sum(result.seconds.values()) for result in run.results)
    print(f"import, compile and run: {irees:.0f} s")
    print(f"all stages: {cases:.0f} s ({cases / irees:.2f}×)")
    print(f"wall time × {jobs} jobs: {wall * jobs:.0f} s ({wall * jobs / irees:.2f}×)")


if __name__ == "__main__":
    main()
