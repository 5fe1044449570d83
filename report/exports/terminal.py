"""A run as lines for the terminal."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from report.forms import Forms
from report.history.comparison import Comparison
from report.history.store import ReadText
from report.repeating import repeat_command, source_arguments
from report.wording import (
    attempts_words,
    counted,
    mismatch_figures,
    outcome,
    second_opinion_words,
    severity,
)
from zoo_checker.results import UNFINISHED, CaseId, Result, Status

# Up to this many, each case is shown in full. Past it, one of each group stands for the others.
_FEW = 25


@dataclass(frozen=True)
class Repeating:
    """What turns recorded commands into ones that can be pasted on this machine."""

    read_text: ReadText
    executables: Mapping[str, Sequence[str]] = field(default_factory=dict)
    folders: Mapping[CaseId, Path] = field(default_factory=dict)

    def stock_commands(self, result: Result) -> Iterator[str]:
        if result.commands and result.case in self.folders:
            yield f"cd {shlex.quote(str(self.folders[result.case]))}"
            for line in self.read_text(result.commands).splitlines():
                tool, _, arguments = line.partition(" ")
                yield f"{shlex.join(self.executables.get(tool, [tool]))} {arguments}"


def run_lines(comparison: Comparison, repeating: Repeating) -> Iterator[str]:
    run = comparison.run
    by_status: dict[Status, list[Result]] = defaultdict(list)
    for result in run.results:
        by_status[result.status].append(result)

    for result in by_status[Status.PASSED]:
        if len(by_status[Status.PASSED]) <= _FEW or result.notes:
            yield f"{result.case}: {outcome(result)}"
            yield from (f"  note: {note}" for note in result.notes)
    yield from _skip_lines(by_status[Status.SKIPPED])
    failures = by_status[Status.FAILED]
    expected = [result for result in failures if result.fails_as_expected]
    if len(expected) <= _FEW:
        yield from (f"{result.case}: {outcome(result)}" for result in expected)
    else:
        yield f"{len(expected):,} cases failed as expected."
    yield from (f"{r.case}: flaky: {attempts_words(r)}" for r in run.results if r.flaky)
    unexpected = [r for r in failures if r.is_failure and not r.fails_as_expected]
    yield from _failure_lines(comparison, unexpected, repeating)

    errors = [r for r in by_status[Status.ERROR] if r.reason not in UNFINISHED or r.attempts]
    if errors:
        yield ""
        yield from (f"{result.case}: {outcome(result)}: {result.message}" for result in errors)
    if unfinished := sum(result.reason in UNFINISHED for result in run.results):
        yield f"Incomplete run: {counted(unfinished, 'case')} unchecked."


def _skip_lines(skipped: list[Result]) -> Iterator[str]:
    if len(skipped) <= _FEW:
        yield from (f"{result.case}: skipped, {result.message}" for result in skipped)
    else:
        reasons = Counter(result.message for result in skipped)
        yield from (f"{counted(count, 'case')} skipped, {why}" for why, count in reasons.items())


def _failure_lines(
    comparison: Comparison, failures: list[Result], repeating: Repeating
) -> Iterator[str]:
    run, forms = comparison.run, Forms(comparison.standing)
    groups: dict[str | None, list[Result]] = defaultdict(list)
    for result in failures:
        groups[result.signature].append(result)
    sources = source_arguments(run)
    # The worst comes last, nearest to the prompt.
    for group in sorted(groups.values(), key=lambda group: (-severity(group[0]), len(group))):
        yield ""
        yield f"FAILED, {counted(len(group), 'case')}: {group[0].signature}"
        yield from (f"  {fact}" for fact in (forms.words(group[0]), group[0].issue) if fact)
        for position, result in enumerate(group):
            repeat = repeat_command(run, sources.get(result.case, ()), result.case)
            if position and len(failures) > _FEW:
                yield f"  also: {repeat}"
                continue
            yield f"  {result.case}: {outcome(result)}: {result.message}"
            if result.mismatch and result.mismatch.worst:
                yield from (f"    {line}" for line in mismatch_figures(result.mismatch))
                yield from (f"    {element}" for element in result.mismatch.worst)
            notes = filter(None, (second_opinion_words(result), *result.notes))
            yield from (f"    note: {note}" for note in notes)
            if result.attempts:
                yield f"    attempts: {attempts_words(result)}"
            yield f"    repeat: {repeat}"
            if commands := list(repeating.stock_commands(result)):
                yield "    or with IREE's tools alone:"
                yield from (f"      {command}" for command in commands)
