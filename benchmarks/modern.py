"""Checks the modern suite, and prints its verdicts and what it cost beside IREE's own work.

Run it twice: the first run exports the models.
"""

import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

import click
import psutil

import zoo_runner
from benchmarks.running import conditions
from report.wording import outcome
from zoo_checker.execution.admission import expected_memory
from zoo_checker.execution.plan import make_plan
from zoo_checker.execution.request import Request, set_up
from zoo_checker.results import Stage, text_id

_IREES_STAGES = (Stage.IMPORT, Stage.COMPILE, Stage.RUN)

_ALL = "all"


@contextmanager
def memory_peaks() -> Iterator[Counter[str]]:
    """Of the largest process in each case's folder, by that folder's name, and of all together."""
    peaks, done, ours = Counter[str](), Event(), psutil.Process()

    def sample() -> None:
        while not done.wait(0.2):
            total = 0
            for process in (ours, *ours.children(recursive=True)):
                with suppress(psutil.Error):
                    size, folders = process.memory_info().rss, Path(process.cwd()).parts
                    total += size
                    for name in folders:
                        peaks[name] = max(peaks[name], size)
            peaks[_ALL] = max(peaks[_ALL], total)

    Thread(target=sample, daemon=True).start()
    yield peaks
    done.set()


@click.command(help=__doc__)
@click.option("--iree", help="A release or a build.")
@click.option("--mode", default="onnx", show_default=True)
@click.option("-j", "--jobs", default=2, show_default=True)
@click.option("-q", "--history", type=Path, help="Record the run there.")
def main(iree: str | None, mode: str, jobs: int, history: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch, memory_peaks() as peaks:
        request = Request(workdir=Path(scratch), sources=["modern"])
        tasks = make_plan(request, set_up(request)).tasks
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
    for task in tasks:
        peak, expected = peaks[text_id(task.case.id)], expected_memory(task)
        print(f"{task.case.id}: {peak / 1e9:.1f} GB, {peak / expected:.2f} of what was expected")
    print(f"all processes together: {peaks[_ALL] / 1e9:.1f} GB")
    irees = sum(r.seconds.get(stage, 0) for r in run.results for stage in _IREES_STAGES)
    cases = sum(sum(result.seconds.values()) for result in run.results)
    print(f"import, compile and run: {irees:.0f} s")
    print(f"all stages: {cases:.0f} s ({cases / irees:.2f}×)")
    print(f"wall time × {jobs} jobs: {wall * jobs:.0f} s ({wall * jobs / irees:.2f}×)")


if __name__ == "__main__":
    main()
