"""The functions of `zoo_runner`: each use with keywords for options, and exceptions for trouble."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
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
from zoo_app.parsing import Options, read_options
from zoo_checker.errors import SetupError, UsageError, os_error_words
from zoo_checker.results import Result, Run

Source = str | os.PathLike[str]
Sources = Source | Sequence[Source] | None
# The keywords that choose cases. Left out, they choose all, or the whole zoo.
_CHOOSING = ("source", "sources", "models", "tags", "tests_files")


@dataclass
class _Calling(Observer):
    on_result: Callable[[Result], object]
    # The caller's own, which are passed on as they are.
    errors: list[OSError]

    def finished(self, result: Result) -> None:
        try:
            self.on_result(result)
        except OSError as error:
            self.errors.append(error)
            raise


@contextmanager
def _as_setup_errors(but: Sequence[OSError] = ()) -> Iterator[None]:
    """For a file or a folder of the options that cannot be used."""
    try:
        yield
    except OSError as error:
        if error in but:
            raise
        raise SetupError(os_error_words(error)) from error


def _read(kind: type[Options], source: Sources, options: Mapping[str, object]) -> Options:
    for key, value in {"source": source, **options}.items():
        if key in _CHOOSING and isinstance(value, Sized) and not len(value):
            raise UsageError(f"{key} is empty, so there is nothing to check")
    if source is not None and "sources" in options:
        raise UsageError("give source or sources, and not both")
    return read_options(kind, {"sources": source, **options})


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
    chosen = _read(CheckOptions, source, {"no_record": not record, **options})
    if chosen.config[1:]:
        raise UsageError("check() returns one run, so call it once for each configuration")
    if record and chosen.keeps_artifacts:
        raise UsageError("a check with keep_artifacts, first or until cannot be recorded")
    if chosen.rerun:
        raise UsageError("rerun may leave no run to return; take the cases from History.standing()")
    callers_own: list[OSError] = []
    observer = _Calling(on_result, callers_own) if on_result else NOBODY
    with _as_setup_errors(but=callers_own):
        report = checking.check(chosen, observer, stop)
    if report.interruption:
        raise report.interruption
    if report.problems:
        raise ReportError("; ".join(report.problems))
    (run,) = report.runs
    return replace(run, results=tuple(run.results))


@_as_setup_errors()
def reproduce(
    case: str, source: Sources = None, *, stop: Event | None = None, **options: object
) -> reproducing.Reproduction:
    """Writes a folder that repeats the case's result with IREE's own tools."""
    chosen = _read(ReproduceOptions, source, options)
    return reproducing.reproduce(case, chosen, stop=stop)


@_as_setup_errors()
def reduce(
    case: str, source: Sources = None, *, stop: Event | None = None, **options: object
) -> reproducing.Reproduction:
    """Cuts a failing case down to the fewest nodes that fail alike, and writes their folder."""
    chosen = _read(ReduceOptions, source, options)
    written = reducing.reduce(case, chosen, stop=stop)
    if written.interruption:
        raise written.interruption
    return written


@_as_setup_errors()
def bisect(
    case: str, source: Sources = None, *, stop: Event | None = None, **options: object
) -> bisecting.Bisection:
    """Finds the release of IREE that broke the case, or fixed it."""
    chosen = _read(BisectOptions, source, options)
    return bisecting.bisect(case, chosen, stop=stop)


@_as_setup_errors()
def blockers(
    *cases: str, source: Sources = None, stop: Event | None = None, **options: object
) -> blocking.BlockersReport:
    """Finds all that blocks each case. Without `cases`, it takes those of the source or history."""
    chosen = _read(BlockersOptions, source, options)
    report = blocking.blockers(cases, chosen, stop=stop)
    if report.interruption:
        raise report.interruption
    return report


@_as_setup_errors()
def compare(
    source: Sources = None, *, stop: Event | None = None, **options: object
) -> BuildComparison:
    """Checks the cases under `base` and `new`, or `base_args` and `new_args`, and times both."""
    report = comparing.compare(_read(CompareOptions, source, options), stop=stop)
    if report.interruption:
        raise report.interruption
    return report.comparison
