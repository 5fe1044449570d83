"""Cuts a failing model down to the fewest nodes that fail alike, and writes their reproducer."""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from threading import Event

from report.history.store import History
from report.wording import counted, outcome
from zoo_app.observer import NOBODY, Observer
from zoo_app.one_case import CaseUnderTest, open_lab
from zoo_app.options import ReduceOptions
from zoo_app.reproduce import Reproduction, case_and_destination, write_reproduction
from zoo_checker.errors import SetupError, Stopped
from zoo_checker.processes.deadline import calling_at, calling_when
from zoo_checker.results import Status
from zoo_checker.triage.destination import Destination
from zoo_checker.triage.lab import Examined, Lab
from zoo_checker.triage.reduction import Cut, Reduction, is_the_same_failure

logger = logging.getLogger(__name__)

_CUT_SHORT = "so a smaller model may fail too."


def reduce(
    case: str, options: ReduceOptions, observer: Observer = NOBODY, stop: Event | None = None
) -> Reproduction:
    """Reduces the case. After `stop` or a KeyboardInterrupt, it writes the best model so far.

    It raises Stopped if `stop` is set before the whole model has been checked.
    """
    deadline = time.monotonic() + options.max_time
    subject, destination = case_and_destination(case, options)
    history = History(options.history)
    return reduce_case(subject, destination, history, deadline, observer, stop, past=options.past)


def reduce_case(
    subject: CaseUnderTest,
    destination: Destination,
    history: History,
    deadline: float,
    observer: Observer = NOBODY,
    stop: Event | None = None,
    *,
    past: bool,
) -> Reproduction:
    def keep(folder: Path) -> None:
        with observer.deferring_interrupts() as deferred:
            destination.replace_with(folder)
        for interruption in deferred:
            raise interruption

    # A lab that was stopped checks no more, and the best model must be checked after the search.
    with Lab(subject.request) as lab, open_lab(subject.request, stop) as search:
        with calling_when(stop, lab.stop.set):
            whole = subject.examine(lab)
        _require_reducible(whole)
        logger.info("%s: %s", whole.result.case, whole.result.signature)
        reduction = Reduction(search, whole, keep, subject.request.jobs or 1)
        remarks, interruption = [], None
        try:
            with calling_at(deadline, search.stop.set):
                reduction.reduce()
                if past and not reduction.look_past():
                    remarks.append("No other failure was found before it, or without its operator.")
        except Stopped:
            why = "The search was stopped" if stop and stop.is_set() else "The time was up"
            remarks.append(f"{why}, {_CUT_SHORT}")
        except KeyboardInterrupt as interrupted:
            remarks.append(f"The search was interrupted, {_CUT_SHORT}")
            interruption = interrupted
            observer.going_on()

        final = whole
        if reduction.best:
            # In full this time: the search may only have compiled it.
            final = subject.examine(lab, reduction.best.task)
            if not is_the_same_failure(reduction.best.result, final.result):
                raise SetupError(
                    f"the model in {destination.folder} failed once and then did not fail alike "
                    f"({outcome(final.result)}), so the failure is flaky and cannot be reduced"
                )
        remarks = [*(_findings(reduction, final) if reduction.has_begun else ()), *remarks]
        observer.finished(final.result)
        written = write_reproduction(
            subject, lab, final, destination, history, remarks, bool(reduction.in_front)
        )
    return replace(written, interruption=interruption)


def _require_reducible(whole: Examined) -> None:
    result = whole.result
    if result.status is Status.PASSED:
        raise SetupError(f"{result.case}: {outcome(result)}, so there is no failure to reduce")
    if result.reference_suspect:
        raise SetupError(
            f"{result.case}: onnxruntime agrees with IREE, so no node of it goes wrong; "
            "look at the stored outputs"
        )


def _findings(reduction: Reduction, final: Examined) -> Iterator[str]:
    cutter, best, front = reduction.cutter, reduction.best, reduction.in_front

    def named(node: int) -> str:
        return f"node {node}, {cutter.operator(node)} {cutter.name(node)!r}"

    if front and (hiding := reduction.culprit(front)) is not None:
        yield f"This was hidden by {named(hiding)}: {front.result.signature}"
    nodes = best.nodes if best else cutter.nodes
    tries = counted(reduction.compilations, "compilation")
    operators = ", ".join([*map(cutter.operator, nodes[:6]), *(["..."] if nodes[6:] else [])])
    if best:
        yield f"Reduced from {len(cutter.nodes):,} nodes to {len(nodes):,} in {tries}: {operators}."
    else:
        yield f"No smaller part of its {counted(len(nodes), 'node')} was found to fail alike."
    if reduction.unchecked:
        yield f"{reduction.unchecked} of the cuts could not be checked, and might fail too."
    mismatch = final.result.mismatch
    culprit = reduction.culprit(Cut(nodes, final.task, final.result))
    if mismatch and culprit is not None:
        error = f", by up to {mismatch.max_abs_error:.3g}" if mismatch.max_abs_error else ""
        which = "The first to go wrong is" if reduction.is_least else "The wrong output is from"
        yield f"{which} {named(culprit)}: {mismatch.summary}{error}."
