"""Compares two builds, or two sets of flags, on a selection of cases. It needs no history."""

import logging
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from threading import Event

from report.analysis.build_comparison import BuildComparison, Side
from report.analysis.figures import Concern
from report.analysis.gate import Decision, FailOn
from report.exports.build_comparison import as_json, as_markdown
from report.files import write_output
from report.history.store import History
from report.site.build_comparison import as_page
from report.wording import counted
from zoo_app.from_history import with_recorded_build
from zoo_app.observer import NOBODY, Observer
from zoo_app.one_case import Build, open_lab
from zoo_app.options import CONCERNS, CompareOptions
from zoo_app.outputs import require_writable_files
from zoo_app.requesting import single_request
from zoo_app.two_builds import TIMED, Comparer
from zoo_checker.errors import SetupError, Stopped
from zoo_checker.execution.plan import choose_cases
from zoo_checker.execution.request import Request
from zoo_checker.processes.deadline import calling_at
from zoo_checker.results import COMPILE_MEMORY, COMPILE_TIME, LATENCY

logger = logging.getLogger(__name__)

_KEYS = {"latency": (LATENCY,), "compile": (COMPILE_TIME, COMPILE_MEMORY), "none": ()}
# Timing plans to end this much sooner than --max-time, since a round can take longer than the last.
_SHARE_PLANNED = 0.9


@dataclass(frozen=True)
class CompareReport:
    comparison: BuildComparison
    decision: Decision
    interruption: KeyboardInterrupt | None


class _Side(Build):
    def __init__(
        self, common: Request, iree: str | None, compile_args: tuple[str, ...], history: History
    ) -> None:
        request = common.with_iree(iree)
        if compile_args:
            words = (*request.flags.get("compile_args", ()), *compile_args)
            request = replace(request, flags={**request.flags, "compile_args": words})
        super().__init__(with_recorded_build(request, history))
        self.side = Side(self.setup.toolchain, self.setup.target, self.request.iree, compile_args)


def compare(
    options: CompareOptions, observer: Observer = NOBODY, stop: Event | None = None
) -> CompareReport:
    """After `stop`, `max_time` or a KeyboardInterrupt, it reports the cases so far."""
    deadline = options.max_time and time.monotonic() + options.max_time
    require_writable_files([*filter(None, (options.json, options.markdown, options.html))])
    request, history = single_request(options), History(options.history)
    selection = choose_cases(request)[1]
    cases = sorted((case for case in selection.cases if not case.exclusion), key=lambda c: c.id)
    if not cases:
        raise SetupError("every case of the selection is skipped, so there is nothing to compare")
    base = _Side(request, options.base, options.base_args, history)
    new = _Side(request, options.new, options.new_args, history)
    if base.side == new.side:
        logger.warning("Both sides are the same; --base, --new and their -args make them differ")
    logger.info("Comparing %s", counted(len(cases), "case"))

    found, interruption = BuildComparison(base.side, new.side), None
    found.named_exactly = sorted(selection.named_exactly)
    timed = _KEYS.get(options.timing or "all", TIMED)
    try:
        with open_lab(request, stop) as lab, calling_at(deadline, lab.stop.set), suppress(Stopped):
            comparer = Comparer(lab, timed, len(cases), request.jobs or 1, options.alternate)
            for done, case in enumerate(cases):
                now, left = time.monotonic(), len(cases) - done
                share = deadline and now + _SHARE_PLANNED * (deadline - now) / left
                found.cases.append(comparer.compare(base.for_case(case), new.for_case(case), share))
                lab.release(case)
                observer.compared(found.cases[-1])
    except KeyboardInterrupt as interrupted:
        interruption = interrupted
    found.not_reached = [case.id for case in cases[len(found.cases) :]]

    concerns = [Concern(what) for what in options.fail_on if what in CONCERNS]
    decision = found.decision(FailOn(options.failing_rule or FailOn.REGRESSION), concerns)
    _write_files(options, found, decision)
    return CompareReport(found, decision, interruption)


def _write_files(options: CompareOptions, found: BuildComparison, decision: Decision) -> None:
    if options.json:
        write_output(options.json, as_json(found))
    if options.markdown:
        write_output(options.markdown, as_markdown(found, decision))
    if options.html:
        write_output(options.html, as_page(found))
