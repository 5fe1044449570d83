"""The functions of `zoo_runner`: each use with keywords for options, and exceptions for trouble."""

import os
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass
from threading import Event

from msgspec.structs import replace

from report.analysis.build_comparison import BuildComparison
from report.errors import ReportError
from zoo_app import bisect as bisecting
from zoo_app import blockers as blocking
from zoo_app import check as checking
from zoo_app import compare as comparing
from zoo_app import reduce as reducing
from zoo_app import reproduce as reproducing
from zoo_app.observer import NOBODY, Observer
from zoo_app.options import (
    BisectOptions,
    BlockersOptions,
    CheckOptions,
    CompareOptions,
    ReduceOptions,
    ReproduceOptions,
)
from zoo_app.parsing import read_options
from zoo_checker.errors import UsageError
from zoo_checker.results import Result, Run

Source = str | os.PathLike[str]
Sources = Source | Sequence[Source] | None


@dataclass
class _Calling(Observer):
    on_result: Callable[[Result], object]

    def finished(self, result: Result) -> None:
        self.on_result(result)


def check(
    source: Sources = None,
    *,
    record: bool = False,
    on_result: Callable[[Result], object] | None = None,
    stop: Event | None = None,
    **options: object,
) -> Run:
    """Checks the cases of `source`, and returns the run with its results.

    With `record`, the run is added to history and the site is rendered. `on_result` is called from
    a worker thread as each case ends. Setting `stop` ends the run early, as an incomplete one.
    """
    if "no_record" in options:
        raise UsageError("give record=True or record=False in place of no_record")
    for key, value in {"source": source, **options}.items():
        # Else an empty list of cases to check again would check them all.
        if (
            key in ("source", "models", "tags", "tests_files")
            and isinstance(value, Sized)
            and not value
        ):
            raise UsageError(f"{key} is empty, so there is nothing to check")
    chosen = read_options(CheckOptions, {"sources": source, "no_record": not record, **options})
    if chosen.config[1:]:
        raise UsageError("check() returns one run, so call it once for each configuration")
    if chosen.rerun:
        raise UsageError("rerun may leave no run to return; take the cases from History.standing()")
    report = checking.check(chosen, _Calling(on_result) if on_result else NOBODY, stop)
    if report.interruption:
        raise report.interruption
    if report.problems:
        raise ReportError("; ".join(report.problems))
    (run,) = report.runs
    return replace(run, results=tuple(run.results))


def reproduce(
    case: str, source: Sources = None, *, stop: Event | None = None, **options: object
) -> reproducing.Reproduction:
    """Writes a folder that repeats the case's result with IREE's own tools."""
    chosen = read_options(ReproduceOptions, {"sources": source, **options})
    return reproducing.reproduce(case, chosen, stop=stop)


def reduce(
    case: str, source: Sources = None, *, stop: Event | None = None, **options: object
) -> reproducing.Reproduction:
    """Cuts a failing case down to the fewest nodes that fail alike, and writes their folder."""
    chosen = read_options(ReduceOptions, {"sources": source, **options})
    written = reducing.reduce(case, chosen, stop=stop)
    if written.interruption:
        raise written.interruption
    return written


def bisect(
    case: str, source: Sources = None, *, stop: Event | None = None, **options: object
) -> bisecting.Bisection:
    """Finds the release of IREE that broke the case, or fixed it."""
    chosen = read_options(BisectOptions, {"sources": source, **options})
    return bisecting.bisect(case, chosen, stop=stop)


def blockers(
    *cases: str, source: Sources = None, stop: Event | None = None, **options: object
) -> blocking.BlockersReport:
    """Finds all that blocks each case. Without `cases`, it takes those of the source or history."""
    chosen = read_options(BlockersOptions, {"sources": source, **options})
    report = blocking.blockers(cases, chosen, stop=stop)
    if report.interruption:
        raise report.interruption
    return report


def compare(
    source: Sources = None, *, stop: Event | None = None, **options: object
) -> BuildComparison:
    """Checks the cases under `base` and `new`, or `base_args` and `new_args`, and times both."""
    report = comparing.compare(
        read_options(CompareOptions, {"sources": source, **options}), stop=stop
    )
    if report.interruption:
        raise report.interruption
    return report.comparison
