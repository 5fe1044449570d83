"""The work of `reduce`."""

import logging
from collections.abc import Iterator
from pathlib import Path

from report.history.store import History
from report.wording import counted, outcome
from zoo_checker.errors import SetupError, Stopped
from zoo_checker.processes.deadline import calling_at
from zoo_checker.results import Status
from zoo_checker.triage.destination import Destination
from zoo_checker.triage.lab import Examined, Lab
from zoo_checker.triage.reduction import Cut, Reduction, is_the_same_failure
from zoo_cli.interrupts import Interrupted, noting_signals, raise_on_signals
from zoo_cli.triage import Subject, conclude

logger = logging.getLogger(__name__)


def reduce_and_report(
    subject: Subject, destination: Destination, history: History, deadline: float, *, past: bool
) -> int:
    def keep(folder: Path) -> None:
        with noting_signals() as signals:
            destination.replace_with(folder)
        for interruption in signals:
            raise interruption

    # Two, since the search's is of no more use once it has been stopped.
    with Lab(subject.request) as lab, Lab(subject.request) as search:
        whole = subject.examine(lab)
        _require_reducible(whole)
        logger.info("%s: %s", whole.result.case, whole.result.signature)
        reduction = Reduction(search, whole, keep)
        remarks, interruption = [], None
        try:
            with calling_at(deadline, search.stop.set):
                reduction.reduce()
                if past and not reduction.look_past():
                    remarks.append("No other failure was found before it, or without its operator.")
        except Stopped:
            remarks.append("The time was up, so a smaller model may fail too.")
        except Interrupted as signalled:
            remarks.append("The search was interrupted, so a smaller model may fail too.")
            interruption = signalled
            raise_on_signals()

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
        status = conclude(
            subject, lab, final, destination, history, remarks, bool(reduction.in_front)
        )
    return interruption.exit_status if interruption else status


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
