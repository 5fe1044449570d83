"""A run as lines for the terminal."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from report.analysis.forms import Forms
from report.history.comparison import Comparison
from report.history.formats import ReadText
from report.repeating import repeat_command, source_arguments
from report.wording import (
    attempts_words,
    basis_words,
    counted,
    mismatch_figures,
    outcome,
    second_opinion_words,
    severity,
)
from zoo_checker.results import UNFINISHED, CaseId, Lazy, Result, Status, ZooFile

# Up to this many, each case is shown in full. Past it, one of each group stands for the others.
_FEW = 25


@dataclass(frozen=True)
class Repeating:
    """What turns recorded commands into ones that can be pasted on this machine."""

    read_text: ReadText
    executables: Mapping[str, Sequence[str]] = field(default_factory=dict)
    folders: Mapping[CaseId, str] = field(default_factory=dict)

    def stock_commands(self, result: Result) -> Iterator[str]:
        if result.commands and result.case in self.folders:
            yield f"cd {shlex.quote(self.folders[result.case])}"
            for line in self.read_text(result.commands).splitlines():
                tool, _, arguments = line.partition(" ")
                yield f"{shlex.join(self.executables.get(tool, [tool]))} {arguments}"


def run_lines(comparison: Comparison, repeating: Repeating) -> Iterator[str]:
    results = comparison.run.results

    def those(is_wanted: Callable[[Result], object]) -> Sequence[Result]:
        return Lazy(results.__getitem__, [n for n, r in enumerate(results) if is_wanted(r)])

    passed = those(lambda result: result.status is Status.PASSED)
    for result in passed:
        if len(passed) <= _FEW or result.notes or result.within_rounding:
            yield f"{result.case}: {outcome(result)}"
            yield from (f"  {fact}" for fact in basis_words(result))
            yield from (f"  note: {note}" for note in result.notes)
    yield from _zoo_file_lines(results)
    yield from _skip_lines(those(lambda result: result.status is Status.SKIPPED))
    expected = those(lambda result: result.fails_as_expected)
    if len(expected) <= _FEW:
        yield from (f"{result.case}: {outcome(result)}" for result in expected)
    else:
        yield f"{len(expected):,} cases failed as expected."
    yield from (f"{r.case}: flaky: {attempts_words(r)}" for r in results if r.flaky)
    unexpected = those(lambda result: result.is_failure and not result.fails_as_expected)
    yield from _failure_lines(comparison, unexpected, repeating)

    errors = those(lambda result: result.status is Status.ERROR)
    if told := [r for r in errors if r.reason not in UNFINISHED or r.attempts]:
        yield ""
    for result in told:
        yield f"{result.case}: {outcome(result)}: {result.message}"
        yield from (f"  {fact}" for fact in basis_words(result) if result.rounding)
    if unfinished := sum(result.reason in UNFINISHED for result in errors):
        yield f"Incomplete run: {counted(unfinished, 'case')} unchecked."


def _zoo_file_lines(results: Sequence[Result]) -> Iterator[str]:
    files = Counter(result.zoo_file for result in results if result.zoo_file)
    if files.total() > _FEW:
        archives, models = files[ZooFile.ARCHIVE], files[ZooFile.MODEL]
        yield f"From the zoo: {counted(archives, 'archive')} and {counted(models, 'bare model')}."


def _skip_lines(skipped: Sequence[Result]) -> Iterator[str]:
    if len(skipped) <= _FEW:
        yield from (f"{result.case}: skipped, {result.message}" for result in skipped)
    else:
        reasons = Counter(result.message for result in skipped)
        yield from (f"{counted(count, 'case')} skipped, {why}" for why, count in reasons.items())


def _failure_lines(
    comparison: Comparison, failures: Sequence[Result], repeating: Repeating
) -> Iterator[str]:
    run, forms = comparison.run, Forms(comparison.standing)
    positions: dict[str | None, list[int]] = defaultdict(list)
    for position, result in enumerate(failures):
        positions[result.signature].append(position)
    groups = (Lazy(failures.__getitem__, alike) for alike in positions.values())
    sources = source_arguments(run)
    # The worst comes last, nearest to the prompt.
    for group in sorted(groups, key=lambda group: (-severity(group[0]), len(group))):
        yield ""
        yield f"FAILED, {counted(len(group), 'case')}: {group[0].signature}"
        yield from (f"  {fact}" for fact in (forms.words(group[0]), group[0].issue) if fact)
        for position, result in enumerate(group):
            repeat = repeat_command(run, sources.get(result.case, ()), result.case)
            if position and len(failures) > _FEW:
                yield f"  also: {repeat}"
                continue
            yield from (f"  {line}" for line in failure_details(result, repeat, repeating))


def failure_details(result: Result, repeat: str, repeating: Repeating) -> Iterator[str]:
    """Describes one failure in full, with the commands that repeat it."""
    yield f"{result.case}: {outcome(result)}: {result.message}"
    if result.mismatch and result.mismatch.worst:
        yield from (f"  {line}" for line in mismatch_figures(result.mismatch))
        yield from (f"  {element}" for element in result.mismatch.worst)
    yield from (f"  {fact}" for fact in basis_words(result))
    notes = filter(None, (second_opinion_words(result), *result.notes))
    yield from (f"  note: {note}" for note in notes)
    if result.attempts:
        yield f"  attempts: {attempts_words(result)}"
    yield f"  repeat: {repeat}"
    if commands := list(repeating.stock_commands(result)):
        yield "  or with IREE's tools alone:"
        yield from (f"    {command}" for command in commands)
