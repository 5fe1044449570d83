"""A run as lines for the terminal."""

import shlex
import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from pathlib import Path
from statistics import geometric_mean

from report.analysis.forms import Forms
from report.exports.lines import FEW, indented, more
from report.history.comparison import Comparison
from report.history.formats import ReadText
from report.quantities import measured_words, quantity
from report.repeating import COMPARES_NOTHING, repeat_command, source_arguments
from report.wording import (
    attempts_words,
    basis_words,
    cause_rank,
    counted,
    mismatch_figures,
    outcome,
    second_opinion_words,
    severity,
)
from zoo_checker.results import UNFINISHED, CaseId, Cause, Result, Status, ZooFile

_MOST_IN_FULL = 50
_GROUPS, _OTHERS_OF_A_GROUP = 10, 3
_IN_HISTORY = "`zoo-runner causes` lists them all, and `zoo-runner show CASE` explains one."
_NOT_IN_HISTORY = "--status-table FILE lists every case, and -m CASE gives the details of one."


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
                # A frontend's tools lie beside our Python, which need not be on the PATH.
                ours = shutil.which(tool, path=Path(sys.executable).parent) or tool
                yield f"{shlex.join(self.executables.get(tool, [ours]))} {arguments}"


def run_lines(
    comparison: Comparison, repeating: Repeating, *, is_recorded: bool = False
) -> Iterator[str]:
    """A small run is told in full. Of a large one, only what was named or raises an alarm is."""
    run, diff, results = comparison.run, comparison.diff, comparison.run.results
    named = set(run.selection.named_exactly) if len(run.selection.named_exactly) <= FEW else set()
    is_small = sum(result.status is not Status.SKIPPED for result in results) <= _MOST_IN_FULL
    alarming = {*diff.alarms, *(result.case for result in diff.broken)}

    def those(is_wanted: Callable[[Result], object]) -> Sequence[Result]:
        return list(filter(is_wanted, results))

    for result in those(lambda r: r.status is Status.PASSED and (is_small or r.case in named)):
        yield f"{result.case}: {outcome(result)}"
        yield from indented([*basis_words(result), *(f"note: {note}" for note in result.notes)])
        yield from indented([measured_words(result)] if result.latency_seconds else [])
    if not is_small:
        passes = Counter(outcome(r) for r in results if r.status is Status.PASSED and not r.flaky)
        yield from (f"{counted(count, 'case')} {words}." for words, count in passes.items())
        yield from _latency_lines(those(lambda result: result.latency_seconds))
    yield from _zoo_file_lines(results)
    yield from _skip_lines(those(lambda result: result.status is Status.SKIPPED))
    expected = those(lambda result: result.fails_as_expected)
    if len(expected) <= FEW:
        yield from (f"{result.case}: {outcome(result)}" for result in expected)
    else:
        yield f"{len(expected):,} cases failed as expected."
    flaky = those(lambda result: result.flaky)
    yield from (f"{result.case}: flaky: {attempts_words(result)}" for result in flaky[:FEW])
    yield from more(flaky, FEW)

    failures = those(lambda result: result.is_failure and not result.fails_as_expected)
    if not is_small and failures:
        yield from _cause_lines(failures)
        yield _IN_HISTORY if is_recorded else _NOT_IN_HISTORY
        failures = [
            result for result in failures if result.case in named or result.case in alarming
        ]
    yield from _failure_lines(comparison, failures, repeating)
    yield from _error_lines(those(lambda result: result.status is Status.ERROR), named)


def _latency_lines(timed: Sequence[Result]) -> Iterator[str]:
    slowest = nlargest(FEW, ((result.latency_seconds or 0, result.case) for result in timed))
    if slowest:
        mean = quantity(geometric_mean(result.latency_seconds or 0 for result in timed), "s")
        yield f"Latency of {counted(len(timed), 'case')}: geometric mean {mean}. The longest:"
    yield from (f"  {quantity(seconds, 's'):>8}  {case}" for seconds, case in slowest)


def _error_lines(errors: Sequence[Result], named: Container[CaseId]) -> Iterator[str]:
    told = [result for result in errors if result.reason not in UNFINISHED or result.attempts]
    yield from [""] if told else []
    seen: Counter[str] = Counter()
    for result in sorted(told, key=lambda result: result.case not in named):
        seen[outcome(result)] += 1
        if len(told) <= FEW or result.case in named or seen[outcome(result)] <= _OTHERS_OF_A_GROUP:
            yield f"{result.case}: {outcome(result)}: {result.message}"
            yield from indented(basis_words(result) if result.rounding else ())
    if len(told) > FEW:
        yield f"In all: {', '.join(f'{count:,} {words}' for words, count in seen.most_common())}."
    if unfinished := sum(result.reason in UNFINISHED for result in errors):
        yield f"Incomplete run: {counted(unfinished, 'case')} unchecked."


def _zoo_file_lines(results: Sequence[Result]) -> Iterator[str]:
    files = Counter(result.zoo_file for result in results if result.zoo_file)
    if files.total() > FEW:
        archives, models = files[ZooFile.ARCHIVE], files[ZooFile.MODEL]
        yield f"From the zoo: {counted(archives, 'archive')} and {counted(models, 'bare model')}."


def _skip_lines(skipped: Sequence[Result]) -> Iterator[str]:
    if len(skipped) <= FEW:
        yield from (f"{result.case}: skipped, {result.message}" for result in skipped)
    else:
        reasons = Counter(result.message for result in skipped)
        largest = reasons.most_common(_GROUPS)
        yield from (f"{counted(count, 'case')} skipped, {why}" for why, count in largest)
        if others := reasons.total() - sum(count for _, count in largest):
            yield f"{counted(others, 'case')} skipped for other reasons"


def _by_signature(failures: Sequence[Result]) -> list[Sequence[Result]]:
    alike: dict[str | None, list[Result]] = defaultdict(list)
    for result in failures:
        alike[result.signature].append(result)
    return list(alike.values())


def _cause_lines(failures: Sequence[Result]) -> Iterator[str]:
    groups = sorted(_by_signature(failures), key=lambda group: cause_rank(group[0], len(group)))
    largest = f". The {_GROUPS} largest" if groups[_GROUPS:] else ""
    yield ""
    yield f"{counted(len(failures), 'case')} failed, of {counted(len(groups), 'cause')}{largest}:"
    for group in groups[:_GROUPS]:
        yield f"{len(group):6,}  {group[0].signature}, as in {group[0].case}"


def _failure_lines(
    comparison: Comparison, failures: Sequence[Result], repeating: Repeating
) -> Iterator[str]:
    run, forms = comparison.run, Forms(comparison.standing)
    sources, are_few = source_arguments(run), len(failures) <= FEW
    groups = sorted(_by_signature(failures), key=lambda group: (severity(group[0]), -len(group)))
    # The worst comes last, nearest to the prompt.
    for group in reversed(groups if are_few else groups[:_GROUPS]):
        yield ""
        yield f"FAILED, {counted(len(group), 'case')}: {group[0].signature}"
        yield from indented(filter(None, (forms.words(group[0]), group[0].issue)))
        shown = group if are_few else group[: 1 + _OTHERS_OF_A_GROUP]
        for position, result in enumerate(shown):
            repeat = repeat_command(run, sources.get(result.case, ()), result.case)
            if position and not are_few:
                yield f"  also: {repeat}"
            else:
                yield from indented(failure_details(result, repeat, repeating))
        yield from indented(more(group, len(shown)))


def failure_details(result: Result, repeat: str, repeating: Repeating) -> Iterator[str]:
    """Describes one failure in full, with the commands that repeat it."""
    yield f"{result.case}: {outcome(result)}: {result.message}"
    yield from indented(result_facts(result))
    commands = list(repeating.stock_commands(result))
    yield from (
        [f"  note: {COMPARES_NOTHING}"] if commands and result.cause is Cause.MISMATCH else []
    )
    yield f"  repeat: {repeat}"
    if commands:
        yield "  or with IREE's tools alone:"
        yield from (f"    {command}" for command in commands)


def result_facts(result: Result) -> Iterator[str]:
    """Describes how outputs differ, what the verdict rests on, and what qualifies it."""
    if result.mismatch and result.mismatch.worst:
        yield from mismatch_figures(result.mismatch)
        yield from map(str, result.mismatch.worst)
    yield from basis_words(result)
    yield from (f"note: {note}" for note in (second_opinion_words(result), *result.notes) if note)
    if result.attempts:
        yield f"attempts: {attempts_words(result)}"
