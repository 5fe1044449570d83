"""Prints what zoo_app reports and returns, and turns it into an exit status."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from report.analysis.build_comparison import ComparedCase
from report.exports.build_comparison import case_lines, summary_lines
from report.exports.judged import Judged
from report.exports.lines import indented, more
from report.exports.terminal import Repeating, run_lines
from report.exports.terminal_diff import diff_lines
from report.exports.terminal_findings import blocker_lines, forecast_lines
from report.wording import counted, outcome_and, summary_line
from zoo_app.observer import BuildTest, Observer
from zoo_checker.results import Result, Status
from zoo_cli.console import complain, show
from zoo_cli.interrupts import Interrupted, noting_signals, raise_on_signals

if TYPE_CHECKING:
    from zoo_app.bisect import Bisection
    from zoo_app.blockers import BlockersReport
    from zoo_app.compare import CompareReport
    from zoo_app.options import CheckOptions
    from zoo_app.recording import CheckReport
    from zoo_app.reproduce import Reproduction
    from zoo_checker.execution.request import Request
    from zoo_cli.progress import RunProgress

_TROUBLE, _CTRL_C = 2, 130


class Terminal(Observer):
    _progress: "RunProgress | None" = None

    def checking(self, cases: int) -> AbstractContextManager[object]:
        from zoo_cli.progress import RunProgress

        self._progress = RunProgress(cases)
        return self._progress

    def downloading(self, name: str, done: int, size: int) -> None:
        if self._progress:
            self._progress.downloading(name, done, size)

    def finished(self, result: Result) -> None:
        if self._progress:
            self._progress.finished(result)

    def judged(self, judged: Judged, repeating: Repeating, *, by_hand: bool) -> None:
        show(run_lines(judged.comparison, repeating, is_recorded=judged.is_recorded))
        if by_hand:
            show(f"Files of {case}: {folder}" for case, folder in repeating.folders.items())
        else:
            show(["", *diff_lines(judged.comparison, is_recorded=judged.is_recorded)])

    def tested(self, test: BuildTest) -> None:
        show([f"{test.iree}: {'not judged: ' if test.passes is None else ''}{test.words}"])

    def searched(self, result: Result) -> None:
        show([f"{result.case}: {outcome_and(result, result.signature or result.message)}"])
        show(indented(blocker_lines(result.blockers)) if result.blockers else ())

    def compared(self, found: ComparedCase) -> None:
        show(case_lines(found))

    def note(self, sentence: str) -> None:
        show([sentence])

    def deferring_interrupts(self) -> AbstractContextManager[Sequence[KeyboardInterrupt]]:
        return noting_signals()

    def going_on(self) -> None:
        raise_on_signals()


def show_selection(requests: Sequence["Request"], options: "CheckOptions") -> int:
    """Prints each request's cases with their files, and returns the exit status."""
    from zoo_app.check import selected_cases

    for request in requests:
        cases = selected_cases(request, options, Terminal())
        width = max((len(case.id) for case in cases), default=0)
        show([f"{request.settings.name}:"] if requests[1:] else [])
        show(
            f"{case.id:{width}}  {case.remote.path if case.remote else case.path}"
            + (f"  (skipped, {case.exclusion.message})" if case.exclusion else "")
            for case in cases
        )
    return 0


def show_report(report: "CheckReport") -> int:
    """Prints the end of a check, and returns the exit status."""
    show([f"Site: {report.site}"] if report.site else [])
    for problem in report.problems:
        complain(problem)
    if not report.interruption and not report.problems:
        show(_reasons(report))
    show([summary_line(result for run in report.runs for result in run.results)])
    return _status(report.interruption, report.status)


def show_reproduction(written: "Reproduction") -> int:
    """Prints what `reproduce` or `reduce` wrote, and returns the exit status."""
    from zoo_checker.triage.script import SCRIPT

    result, script = written.result, written.folder / SCRIPT
    show([f"{result.case}: {outcome_and(result, result.signature)}", *written.remarks])
    for form in written.forms[:1]:
        lines = f" has {counted(len(form.text.splitlines()), 'line')}, and" if form.text else ""
        show([f"The smallest form, {form.file},{lines} fails with: {shlex.join(form.command)}"])
    if written.discrepancy:
        complain(
            f"{script} did not repeat that, so the case is flaky or needs something else: "
            f"{written.discrepancy}"
        )
    elif not written.was_tried:
        show([f"Wrote {written.folder}. Its {SCRIPT} compiles the whole model, and was not run."])
    else:
        did = "fails in the same way" if result.status is Status.FAILED else "passes too"
        show([f"Wrote {written.folder}. Its {SCRIPT} was run once, and {did}."])
    for problem in written.problems:
        complain(problem)
    return _status(written.interruption, _TROUBLE if written.problems or written.discrepancy else 0)


def show_blockers(report: "BlockersReport") -> int:
    """Prints what to implement next, and returns the exit status."""
    forecast = report.forecast
    if forecast.failing > 1:
        show(["", *forecast_lines(forecast)])
    elif not (report.results or report.not_reached):
        show(["No case fails, so nothing is blocked."])
    if left := report.not_reached:
        complain(f"the search ended before {', '.join([*left[:3], *more(left, 3)])}")
    return _status(report.interruption, 0 if report.is_complete else _TROUBLE)


def show_comparison(report: "CompareReport") -> int:
    """Prints the means and the counts, and returns the exit status."""
    decision = report.decision
    show(["", *summary_lines(report.comparison)])
    if decision.why and not report.interruption:
        show([f"Exit status {decision.status}: {decision.why}."])
    return _status(report.interruption, decision.status)


def show_bisection(found: "Bisection") -> int:
    """Prints the two releases, and returns the exit status."""
    last, first = ("bad", "good") if found.was_fixed else ("good", "bad")
    show([f"last {last}: {found.last_before}", f"first {first}: {found.first_after}"])
    if found.unjudged:
        show([f"  or one of these, which could not be judged: {', '.join(found.unjudged)}"])
    if bad := found.fails_unlike:
        show([f"  it fails otherwise than {bad}; --signature looks for one failure only"])
    show([f"commits: {found.commits or 'not known'}"])
    return 0


def _reasons(report: "CheckReport") -> Iterator[str]:
    for run, decision in zip(report.runs, report.decisions, strict=True):
        if decision.why:
            which = f"in {run.config.name}, " if report.is_matrix else ""
            lead = f"Exit status {report.status}" if decision.status == report.status else "Also"
            yield f"{lead}: {which}{decision.why}."


def _status(interruption: KeyboardInterrupt | None, otherwise: int) -> int:
    if isinstance(interruption, Interrupted):
        return interruption.exit_status
    return _CTRL_C if interruption else otherwise
