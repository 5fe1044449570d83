"""A diff as lines for the terminal."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import TypeVar

from report.analysis.changes import Kind
from report.analysis.diff import LISTS, Change
from report.analysis.doubts import Doubts
from report.analysis.entries import Entry
from report.analysis.setups import setup_change
from report.analysis.steps import Step
from report.exports.lines import FEW, indented, more
from report.history.comparison import Comparison
from report.news import news_of
from report.quantities import cost_words, step_title, step_words
from report.wording import (
    COMPILED_NOT_RUN,
    build_name,
    counted,
    expectation_words,
    outcome,
    outcome_and,
    range_words,
    target_name,
    unconfirmed_words,
)
from zoo_checker.results import CaseId, Result, Status

Item = TypeVar("Item")

_KINDS_BY_INTEREST = (Kind.REGRESSED, Kind.FIXED, Kind.CHANGED, Kind.SUITE_CHANGED, Kind.FLAKY)
_COUNTED_KINDS = (Kind.UNCHECKED, Kind.NEW, Kind.REMOVED)
_MOST_OTHER_CASES = 3
# Between two configurations, nothing has come or gone.
_ACROSS = {
    Kind.NEW: "judged only in the second",
    Kind.REMOVED: "only in the first",
    "newly skipped": "skipped only in the second",
    "no longer skipped": "skipped only in the first",
}


def diff_lines(
    comparison: Comparison, *, in_full: bool = False, is_recorded: bool = True
) -> Iterator[str]:
    """Without `in_full`, long lists are cut, and other cases than the run's are only counted."""
    run, baseline, diff = comparison.run, comparison.baseline, comparison.diff
    lister = _Lister(comparison, in_full, is_recorded)
    yield f"{run.config.name}: {build_name(run.toolchain)}, {target_name(run)}"
    if comparison.warning:
        yield f"Warning: {comparison.warning}"
    if not run.complete:
        yield f"Run {run.id} is incomplete."
    if baseline is None:
        yield "This series has no earlier run to compare with."
    else:
        build = build_name(baseline.toolchain)
        yield f"Compared with {baseline.config.name} {baseline.id}: {build}"
        yield from _cautions(comparison, in_full)
        yield news_of(diff).since("then")
    if baseline or in_full:
        yield from lister.changes()
    if revealed := list(starmap(_open_line, comparison.revealed.items())):
        yield f"regressed with another build, as this run shows: {len(revealed)}"
        yield from indented(
            [*revealed[:FEW], *more(revealed, FEW, "`zoo-runner status` lists them")]
        )
    if count := comparison.unconfirmed:
        yield unconfirmed_words(count)
    yield from lister.section("broken expectations", diff.broken, broken_lines)
    yield from _doubt_lines(comparison.doubts)
    if in_full:
        for name in LISTS:
            moves = f"{len(diff.entered[name])} entered, {len(diff.dropped[name])} dropped"
            is_unrun = name == Status.PASSED and run.compile_only
            yield f"{name}: {moves}{f' ({COMPILED_NOT_RUN})' if is_unrun else ''}"


def broken_lines(result: Result) -> Iterator[str]:
    assert result.expected
    yield f"{result.case}: {outcome(result)}; {expectation_words(result.expected)}"


def _open_line(case: CaseId, entry: Entry) -> str:
    assert entry.regression
    since = build_name(entry.regression.first_bad.toolchain)
    return f"{case}: {outcome(entry.result)} since {since}"


def step_lines(step: Step) -> Iterator[str]:
    before, after, ratio = step_words(step)
    yield f"{step.case}: {step_title(step)} {before} -> {after} ({ratio})"
    yield from indented(map(cost_words, step.costs))


def _doubt_lines(doubts: Doubts) -> Iterator[str]:
    if doubts.large:
        yield f"large changes, not confirmed: {len(doubts.large)}"
    for step, doubt in doubts.large:
        yield from indented(f"{line}; {doubt}" for line in step_lines(step))
    if doubts.counts:
        yield "figures not judged, which `zoo-runner compare` can time:"
    for (figure, doubt), cases in doubts.counts.most_common():
        yield f"  {figure.title} of {counted(cases, 'case')}: {doubt}"


def _cautions(comparison: Comparison, in_full: bool) -> Iterator[str]:
    run, baseline = comparison.run, comparison.baseline
    assert baseline
    yield from filter(None, [setup_change(baseline, run)])
    if baseline.config.name != run.config.name or baseline.id == run.id:
        return
    if baseline.order > run.order:
        yield "The order is reversed: the first run is the newer, so its fixes show as regressions."
    if in_full and baseline.toolchain.identity == run.toolchain.identity:
        yield "Both runs are of one build; `zoo-runner status` compares with the previous build."


@dataclass(frozen=True)
class _Lister:
    comparison: Comparison
    in_full: bool
    is_recorded: bool

    def changes(self) -> Iterator[str]:
        diff = self.comparison.diff
        if diff.is_empty and not self.comparison.doubts.large:
            yield "No changes."
        for kind in _KINDS_BY_INTEREST:
            yield from self.section(kind, diff.of_kind(kind), self._change_lines)
        for kind in _COUNTED_KINDS:
            yield from self.section(kind, diff.of_kind(kind), self._change_lines, is_minor=True)
        for title, cases in (
            ("newly skipped", diff.skipped),
            ("no longer skipped", diff.unskipped),
        ):
            yield from self.section(title, cases, lambda case: [case], is_minor=True)
        yield from self._still_open()
        for worse, title in ((True, "figures worse"), (False, "figures better")):
            yield from self.section(title, [s for s in diff.steps if s.worse is worse], step_lines)

    def section(
        self,
        title: str,
        items: Sequence[Item],
        lines_of: Callable[[Item], Iterable[str]],
        *,
        is_minor: bool = False,
    ) -> Iterator[str]:
        run, baseline = self.comparison.run, self.comparison.baseline
        if items:
            is_across = baseline and baseline.config.name != run.config.name
            yield f"{_ACROSS.get(title, title) if is_across else title}: {len(items)}"
        if self.in_full or len(items) <= FEW:
            yield from indented(line for item in items for line in lines_of(item))
        elif not is_minor:
            yield from indented(line for item in items[:FEW] for line in lines_of(item))
            where = f"`zoo-runner diff {baseline.id} {run.id}`" if baseline else "`zoo-runner diff`"
            where = f"{where} lists them all" if self.is_recorded else "--markdown FILE lists them"
            yield from indented(more(items, FEW, where))

    def _change_lines(self, change: Change) -> Iterator[str]:
        before, after = change.before, change.after
        signature = after.signature if after else None
        line = f"{change.case}: {outcome(before)} -> {outcome_and(after, signature)}"
        line += " (worse)" if change.worse else ""
        if change.kind is Kind.CHANGED and before and before.signature:
            line += f"; was: {before.signature}"
        yield line
        entry = self.comparison.diff.open.get(change.case)
        if change.kind is Kind.REGRESSED and entry:
            ends = self.comparison.baseline, self.comparison.run
            yield from indented(range_words(entry.regression, *ends))

    def _still_open(self) -> Iterator[str]:
        diff = self.comparison.diff
        earlier = sorted(diff.open.keys() - {c.case for c in diff.of_kind(Kind.REGRESSED)})
        checked = {result.case for result in self.comparison.run.results}
        is_whole = self.in_full or len(earlier) <= _MOST_OTHER_CASES
        shown = earlier if is_whole else [case for case in earlier if case in checked][:FEW]
        if earlier:
            yield f"still open: {len(earlier)}"
        yield from indented(line for case in shown for line in self._open_lines(case))
        if earlier != shown:
            yield "  `zoo-runner status` lists them"

    def _open_lines(self, case: CaseId) -> Iterator[str]:
        entry = self.comparison.diff.open[case]
        yield _open_line(case, entry)
        yield from indented(range_words(entry.regression, None))
