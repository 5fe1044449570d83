"""Cuts a failing model down to its smallest forms that fail alike, and writes their reproducer."""

import logging
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event

from report.history.store import History
from report.history.turns import Turn
from report.repeating import installable
from report.wording import counted, outcome
from zoo_app.attachments import Attachments
from zoo_app.good_build import GoodBuild, attach_divergence
from zoo_app.observer import NOBODY, Observer
from zoo_app.one_case import CaseUnderTest, open_lab
from zoo_app.options import ReduceOptions
from zoo_app.reproduce import CaseHistory, Reproduction, case_and_destination, write_reproduction
from zoo_checker.errors import SetupError, Stopped
from zoo_checker.processes.deadline import calling_at, calling_when
from zoo_checker.results import Stage, Status
from zoo_checker.triage.clues import Clues, gather_clues
from zoo_checker.triage.cuts import ONLY_ONNX, Cut, can_be_cut
from zoo_checker.triage.destination import Destination
from zoo_checker.triage.lab import Examined, Lab
from zoo_checker.triage.reduction import Reduction
from zoo_checker.triage.reproducer import write_reproducer

logger = logging.getLogger(__name__)

_USUAL_SECONDS = 1800
# Once a dispatch fails alike, a model that is slow to compile gets only so many times that long.
_SLOW_SECONDS, _SHARE_FOR_NODES = 10, 0.3
_CUT_SHORT = "so a smaller model may fail too."


def reduce(
    case: str, options: ReduceOptions, observer: Observer = NOBODY, stop: Event | None = None
) -> Reproduction:
    """Reduces the case. After `stop` or a KeyboardInterrupt, it writes the best model so far.

    It raises Stopped if `stop` is set before the whole model has been checked.
    """
    deadline = time.monotonic() + (options.max_time or _USUAL_SECONDS)
    subject, destination = case_and_destination(case, options)
    is_named = options.good or options.good_args
    background = CaseHistory.for_case(History(options.history), subject)
    return reduce_case(
        *(subject, destination, background, deadline, observer, stop),
        past=options.past,
        good=GoodBuild(options.good, options.good_args).for_case(subject) if is_named else None,
        settles_for_dispatch=not (options.max_time or options.past),
    )


def reduce_case(
    subject: CaseUnderTest,
    destination: Destination,
    background: CaseHistory,
    deadline: float,
    observer: Observer = NOBODY,
    stop: Event | None = None,
    *,
    past: bool,
    good: CaseUnderTest | None = None,
    settles_for_dispatch: bool = False,
    cutoff: float | None = None,
) -> Reproduction:
    """The search ends at `deadline`. At `cutoff` all work does, and Stopped is raised."""
    # A lab that was stopped checks no more, and the folder must be written after the search.
    with (
        Lab(subject.request) as lab,
        open_lab(subject.request, stop) as searching,
        calling_at(cutoff, lab.stop.set),
    ):
        with calling_when(stop, lab.stop.set):
            whole = subject.examine(lab, replace(subject.task, dumps_dispatches=True))
        _require_reducible(whole)
        logger.info("%s: %s", whole.result.case, whole.result.signature)
        search = _Search(subject, searching, searching.adopt(whole), destination, observer)
        cut_short, interruption = None, None
        try:
            with calling_at(deadline, searching.stop.set):
                search.cut(past=past, settles_for_dispatch=settles_for_dispatch)
                search.compare(good, background.turn)
        except Stopped:
            cut_short = "The search was stopped" if stop and stop.is_set() else "The time was up"
        except KeyboardInterrupt as interrupted:
            cut_short, interruption = "The search was interrupted", interrupted
            searching.stop.set()
            observer.going_on()
        final, attachments = lab.adopt(search.final), search.attachments
        remarks = [*search.findings(), *search.attach_others(lab)]
        remarks += [f"{cut_short}, {_CUT_SHORT}"] if cut_short else []
        observer.finished(final.result)
        if search.reduction and search.reduction.in_front:
            # The clues and history know only the failure in front of it.
            attachments = replace(attachments, clues=Clues())
            background = replace(background, turn=None)
        written = write_reproduction(
            subject, lab, final, destination, background, remarks, attachments
        )
    return replace(written, interruption=interruption)


@dataclass
class _Search:
    """Whatever it has found so far is good, also after it was stopped."""

    subject: CaseUnderTest
    lab: Lab
    whole: Examined
    destination: Destination
    observer: Observer
    attachments: Attachments = field(default_factory=lambda: Attachments(Clues()))
    reduction: Reduction | None = None
    remarks: list[str] = field(default_factory=list)

    @property
    def final(self) -> Examined:
        best = self.reduction.best if self.reduction else None
        return (best and best.examined) or self.whole

    def cut(self, *, past: bool, settles_for_dispatch: bool) -> None:
        lab, whole = self.lab, self.whole
        clues = self.attachments.clues = gather_clues(lab, whole)
        if clues.dispatch:
            logger.info("The dispatch %s fails alike by itself", clues.dispatch.name)
            self._keep(lab.new_folder())
        seconds = whole.result.seconds.get(Stage.COMPILE, 0)
        settles = settles_for_dispatch and clues.dispatch and seconds > _SLOW_SECONDS
        if can_be_cut(whole):
            jobs = self.subject.request.jobs or 1
            self.reduction = Reduction(lab, whole, self._keep, jobs, clues)
        if settles:
            self._cut_briefly(_SHARE_FOR_NODES * seconds)
        elif self.reduction:
            self.reduction.reduce()
            if past and not self.reduction.look_past():
                self.remarks.append(
                    "No other failure was found before it, or without its operator."
                )

    def _cut_briefly(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        try:
            with calling_at(deadline, self.lab.stop.set):
                if self.reduction:
                    self.reduction.reduce()
        except Stopped:
            if time.monotonic() < deadline:
                raise
        if self.reduction and not self.reduction.is_least:
            self.remarks.append("With --max-time, the search for fewer nodes goes on for longer.")
        self.attachments.tries_script = self.final is not self.whole

    def compare(self, good: CaseUnderTest | None, turn: Turn | None) -> None:
        """Looks for the dispatch of a wrong answer, if a good build is given or recorded."""
        final, subject = self.final, self.subject
        try:
            if final.result.mismatch and not good and self.whole.result.mismatch:
                release = installable(turn.good.toolchain) if turn else None
                good = GoodBuild(release).for_case(subject) if release else None
        except SetupError as error:
            self.remarks.append(f"No dispatches were compared with the last good build: {error}")
        if good and final.result.mismatch:
            failures = [final, *([self.whole] if final is not self.whole else [])]
            failures = [failure for failure in failures if failure.result.mismatch]
            found = attach_divergence(self.lab, subject, good, failures, self.attachments)
            self.remarks.append(found)
        elif not (self.reduction or self.attachments.clues.dispatch or final.result.signal):
            raise SetupError(
                f"{ONLY_ONNX}, and no dispatch of {final.result.case} fails by itself; "
                "for a wrong answer, --good or --good-args finds the dispatch"
            )

    def findings(self) -> list[str]:
        reduction = self.reduction
        has_begun = reduction and reduction.has_begun
        shown = int(bool(self.attachments.clues.layers))
        found = _findings(reduction, self.final, shown) if reduction and has_begun else ()
        return [*found, *self.remarks]

    def attach_others(self, lab: Lab) -> Iterator[str]:
        """Gives each other failure that was met a folder, unless the cut itself is unsound."""
        others = self.reduction.others if self.reduction else []
        for number, cut in enumerate((cut for cut in others if cut.is_sound(lab)), 1):
            assert cut.examined
            toolchain, name = self.subject.setup.toolchain, f"others/{number}"
            written = write_reproducer(lab, cut.examined, toolchain, tries_script=False)
            self.attachments.folders[name] = written.folder
            nodes = counted(len(cut.nodes), "node")
            yield f"Another failure, in {name} with {nodes}: {cut.result.signature}"

    def _keep(self, folder: Path) -> None:
        if dispatch := self.attachments.clues.dispatch:
            shutil.copy(dispatch.forms[0].file, folder)
        with self.observer.deferring_interrupts() as deferred:
            self.destination.replace_with(folder)
        for interruption in deferred:
            raise interruption


def _require_reducible(whole: Examined) -> None:
    result = whole.result
    if result.status is Status.PASSED:
        raise SetupError(f"{result.case}: {outcome(result)}, so there is no failure to reduce")
    if result.reference_suspect:
        raise SetupError(
            f"{result.case}: onnxruntime agrees with IREE, so no node of it goes wrong; "
            "look at the stored outputs"
        )


def _findings(reduction: Reduction, final: Examined, earlier: int) -> Iterator[str]:
    """`earlier` is the number of compilations that the clues took."""
    cutter, best, front = reduction.cutter, reduction.best, reduction.in_front

    def named(node: int) -> str:
        return f"node {node}, {cutter.operator(node)} {cutter.name(node)!r}"

    if front and (hiding := reduction.culprit(front)) is not None:
        yield f"This was hidden by {named(hiding)}: {front.result.signature}"
    nodes = best.nodes if best else cutter.nodes
    tries = counted(earlier + reduction.compilations, "compilation")
    operators = ", ".join([*map(cutter.operator, nodes[:6]), *(["..."] if nodes[6:] else [])])
    if best:
        yield f"Reduced from {cutter.total:,} nodes to {len(nodes):,} in {tries}: {operators}."
    else:
        yield f"No smaller part of its {counted(cutter.total, 'node')} was found to fail alike."
    if reduction.unchecked:
        yield f"{reduction.unchecked} of the cuts could not be checked, and might fail too."
    mismatch = final.result.mismatch
    culprit = reduction.culprit(Cut(nodes, final.task, final.result))
    if mismatch and culprit is not None:
        error = f", by up to {mismatch.max_abs_error:.3g}" if mismatch.max_abs_error else ""
        is_sure = reduction.is_least and (best or len(nodes) == 1)
        which = "The first to go wrong is" if is_sure else "The wrong output is from"
        yield f"{which} {named(culprit)}: {mismatch.summary}{error}."
