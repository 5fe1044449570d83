"""A run and a diff as lines for the terminal."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from report.changes import Kind
from report.diff import LISTS, Diff
from report.forms import Forms
from report.history.comparison import Comparison
from report.history.store import ReadText
from report.quantities import step_words
from report.wording import (
    attempts_words,
    build_name,
    counted,
    expectation_words,
    mismatch_figures,
    outcome,
    repeat_command,
    second_opinion_words,
    setup_change,
    severity,
    source_arguments,
    target_name,
)
from zoo_checker.results import UNFINISHED, CaseId, Result, Status

# Up to this many, each case is shown in full. Past it, one of each group stands for the others.
_FEW = 25
_KINDS_BY_INTEREST = (Kind.REGRESSED, Kind.FIXED, Kind.CHANGED, Kind.SUITE_CHANGED, Kind.FLAKY)
_COUNTED_KINDS = (Kind.UNCHECKED, Kind.NEW, Kind.REMOVED)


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


def diff_lines(comparison: Comparison, *, in_full: bool = False) -> Iterator[str]:
    run, baseline, diff = comparison.run, comparison.baseline, comparison.diff
    yield f"{run.config.name}: {build_name(run.toolchain)}, {target_name(run)}"
    if not run.complete:
        yield f"Run {run.id} is incomplete."
    if baseline is None:
        yield "This series has no earlier run to compare with."
    else:
        build = build_name(baseline.toolchain)
        yield f"Compared with {baseline.config.name} {baseline.id}: {build}"
        if change := setup_change(baseline, run):
            yield change
    if baseline or in_full:
        yield from _change_lines(diff, in_full)
        yield from _step_lines(diff, in_full)
    if diff.broken:
        yield f"broken expectations: {len(diff.broken)}"
    for result in diff.broken:
        assert result.expected
        yield f"  {result.case}: {outcome(result)}; {expectation_words(result.expected)}"
    if in_full:
        for name in LISTS:
            yield f"{name}: {len(diff.entered[name])} entered, {len(diff.dropped[name])} dropped"


def _change_lines(diff: Diff, in_full: bool) -> Iterator[str]:
    if not diff.changes and not diff.steps:
        yield "No changes."
    for kind in (*_KINDS_BY_INTEREST, *_COUNTED_KINDS):
        changes = diff.of_kind(kind)
        if changes:
            yield f"{kind}: {len(changes)}"
        if in_full or kind in _KINDS_BY_INTEREST or len(changes) <= _FEW:
            for change in changes:
                line = f"  {change.case}: {outcome(change.before)} -> {outcome(change.after)}"
                if change.after and change.after.signature:
                    line += f": {change.after.signature}"
                yield line + (" (worse)" if change.worse else "")

    just_regressed = {change.case for change in diff.of_kind(Kind.REGRESSED)}
    earlier = {case: entry for case, entry in diff.open.items() if case not in just_regressed}
    if earlier:
        yield f"still open: {len(earlier)}"
    for case, entry in earlier.items():
        assert entry.regression
        since = build_name(entry.regression.first_bad.toolchain)
        yield f"  {case}: {outcome(entry.result)} since {since}"


def _step_lines(diff: Diff, in_full: bool) -> Iterator[str]:
    for worse, title in ((True, "figures worse"), (False, "figures better")):
        steps = [step for step in diff.steps if step.worse is worse]
        shown = steps if in_full else steps[:_FEW]
        if steps:
            yield f"{title}: {len(steps)}{'' if shown == steps else '; `diff` lists them all'}"
        for step in shown:
            before, after, ratio = step_words(step)
            yield f"  {step.case}: {step.figure.title} {before} -> {after} ({ratio})"
