"""Lists all that blocks each of some models, and what would free the most of them."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from threading import Event

from msgspec import structs

from report.analysis.forecast import Forecast, forecast
from report.exports.diff_json import encode_json
from report.files import write_output
from report.wording import outcome
from zoo_app.observer import NOBODY, Observer
from zoo_app.one_case import open_lab
from zoo_app.options import BlockersOptions
from zoo_app.recorded import as_recorded, recorded_failures, warn_of_another_build
from zoo_app.requesting import single_request
from zoo_checker.errors import Stopped, UsageError
from zoo_checker.execution.plan import TaskMaker, choose_cases
from zoo_checker.execution.request import Request, set_up
from zoo_checker.execution.task import Task
from zoo_checker.processes.deadline import calling_at
from zoo_checker.results import Blocker, Blockers, CaseId, Cause, Result, Status, Toolchain
from zoo_checker.sources.case import Case
from zoo_checker.sources.selection import CaseFilter
from zoo_checker.toolchain.locate import Tools
from zoo_checker.triage.blocking import BlockerSearch
from zoo_checker.triage.lab import find_cases

logger = logging.getLogger(__name__)


@dataclass
class BlockersReport:
    # Each failure has its `blockers`.
    results: list[Result] = field(default_factory=list)
    # The cases that the time or the user did not allow.
    not_reached: list[CaseId] = field(default_factory=list)
    interruption: KeyboardInterrupt | None = None

    @property
    def forecast(self) -> Forecast:
        found = {r.case: r.blockers for r in self.results if r.blockers and r.blockers.signatures}
        return forecast({case: one.signatures for case, one in found.items()}, len(found))

    @property
    def is_complete(self) -> bool:
        """Whether every case got a verdict."""
        return not self.not_reached and all(r.status is not Status.ERROR for r in self.results)

    def document(self) -> dict[str, object]:
        cases = [
            {
                "case": result.case,
                "outcome": outcome(result),
                "signature": result.signature,
                "message": result.message,
                "blockers": found.alone,
                **{
                    key: getattr(found, key)
                    for key in ("together", "distinct", "unchecked", "limit")
                },
            }
            for result in self.results
            for found in [result.blockers or Blockers()]
        ]
        return {"cases": cases, "not_reached": self.not_reached, "forecast": self.forecast}


@dataclass(frozen=True)
class _Batch:
    """Cases that share their source and flags."""

    options: BlockersOptions
    request: Request
    cases: list[Case]
    recorded_iree: Toolchain | None = None


def blockers(
    cases: Sequence[str],
    options: BlockersOptions,
    observer: Observer = NOBODY,
    stop: Event | None = None,
) -> BlockersReport:
    """Takes the named cases, or else the options' selection, or else those that fail in history.

    After `stop`, `max_time` or a KeyboardInterrupt, it reports what is known so far.
    """
    deadline = options.max_time and time.monotonic() + options.max_time
    report, wishes = BlockersReport(), (options.models, options.tags, options.tests_files)
    if cases and any((*wishes, options.skip_files)):
        raise UsageError("name the cases, or choose them with flags such as -m, but not both")
    if cases:
        batches = _named(cases, options)
    elif any((options.sources, options.config, options.zoo, *wishes)):
        request = single_request(options)
        batches = [_Batch(options, request, list(choose_cases(request)[1].cases))]
    else:
        batches = list(_failing_in_history(options, report))
    try:
        with suppress(Stopped):
            for result in _search(batches, deadline, stop):
                report.results.append(result)
                observer.searched(result)
    except KeyboardInterrupt as interruption:
        report.interruption = interruption
    wanted = {case.id for batch in batches for case in batch.cases if not case.exclusion}
    report.not_reached = sorted(wanted.difference(result.case for result in report.results))
    if options.json:
        write_output(options.json, encode_json(report.document()))
    return report


def with_blockers(search: BlockerSearch, task: Task, tools: Tools) -> Result:
    """Checks the case, and searches it if it fails. Raises Stopped if it has no result by then."""
    task = replace(task, dumps_dispatches=True, measures_layers=False)
    whole = search.lab.examine(task, tools)
    found = search.find(whole)
    whole.discard()
    if (found.together or found.distinct == 1) and whole.result.cause is not Cause.DIAGNOSTIC:
        # No cut has repeated its failure, so the model must.
        with suppress(Stopped):
            (again := search.lab.examine(task, tools)).discard()
            if again.result.status is Status.PASSED:
                return structs.replace(whole.result, flaky=True)
    return structs.replace(whole.result, blockers=found if found.signatures else None)


def _search(batches: list[_Batch], deadline: float | None, stop: Event | None) -> Iterator[Result]:
    if not batches:
        return
    with open_lab(batches[0].request, stop) as lab, calling_at(deadline, lab.stop.set):
        searches: dict[object, BlockerSearch] = {}
        for batch in batches:
            setup = set_up(batch.request)
            warn_of_another_build(batch.recorded_iree, setup.toolchain)
            build = setup.toolchain.identity, setup.target
            search = searches.setdefault(build, BlockerSearch(lab, batch.request.jobs or 1))
            tasks = TaskMaker(batch.request, setup)
            for case in (case for case in batch.cases if not case.exclusion):
                yield with_blockers(search, tasks.for_case(case), setup.tools)


def _named(names: Sequence[str], options: BlockersOptions) -> list[_Batch]:
    batches: list[_Batch] = []
    for typed in names:
        name, own, iree = as_recorded(typed, options)
        batch = next((batch for batch in batches if batch.options == own), None)
        if batch is None:
            batches.append(batch := _Batch(own, single_request(own), [], iree))
        found = find_cases(batch.request, name)
        found = found if found[1:] else [replace(found[0], exclusion=None)]
        batch.cases.extend(case for case in found if case not in batch.cases)
    return batches


def _failing_in_history(options: BlockersOptions, report: BlockersReport) -> Iterator[_Batch]:
    """A case with one operator has nothing behind its failure, and goes straight to the report."""
    for failures, own, iree in recorded_failures(options):
        models = [result.case for result in failures if len(result.operators) != 1]
        report.results += [_by_itself(result) for result in failures if result.case not in models]
        if models:
            request = single_request(own)
            cases = choose_cases(replace(request, wishes=CaseFilter(models)))[1].cases
            yield _Batch(own, request, [replace(case, exclusion=None) for case in cases], iree)


def _by_itself(result: Result) -> Result:
    signature, (operator,) = result.signature or "", result.operators
    own = Blocker(operator=operator, signature=signature, nodes=(), count=0)
    found = None if result.reference_suspect else Blockers(alone=(own,), distinct=1)
    return structs.replace(result, blockers=found)
