"""--rerun: a selection that comes from history."""

from dataclasses import replace

from report.history.comparison import against_predecessors, last_started
from report.history.store import History
from zoo_checker.execution.request import Request
from zoo_checker.results import Run, Status
from zoo_checker.sources.zoo import Zoo
from zoo_cli.console import show


def narrowed_to_last_run(
    request: Request, which: str, history: History, series: str, *, resuming: bool = False
) -> Request | None:
    """None if there is nothing to run again."""
    # A rerun that was cut short must find the run that it began from, and not itself.
    last = last_started(history, series, only_complete=resuming)
    comparison = against_predecessors(history, last)
    failing = {case for case, entry in comparison.standing.items() if entry.result.is_failure}
    # A failure that the last run could not check still stands.
    cases = {r.case for r in last.results if r.status is Status.FAILED or r.case in failing}
    if which == "regressed":
        cases &= {*comparison.diff.open, *comparison.diff.alarms}
    if not cases:
        show([f"Nothing {which} in run {last.id} of {series}."])
        return None
    request = replace(request, wishes=replace(request.wishes, again=frozenset(cases)))
    return request if request.sources else _with_sources_of(last, request, cases)


def _with_sources_of(last: Run, request: Request, cases: set[str]) -> Request:
    flags = [
        pair
        for source in last.sources
        if cases.intersection(source.listing)
        for pair in zip(source.arguments[::2], source.arguments[1::2], strict=True)
    ]

    def values(wanted: str) -> tuple[str, ...]:
        return tuple(value for flag, value in flags if flag == wanted)

    zoo = Zoo(
        request.zoo.location or next(iter(values("--zoo")), None),
        request.zoo.mirrors or values("--mirror"),
    )
    return replace(request, sources=values("-s"), zoo=zoo)
