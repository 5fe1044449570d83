"""A diff as lines for the terminal."""

from collections.abc import Iterator

from report.analysis.changes import Kind
from report.analysis.diff import LISTS, Diff
from report.analysis.setups import setup_change
from report.history.comparison import Comparison
from report.quantities import step_words
from report.wording import build_name, expectation_words, outcome, range_words, target_name
from zoo_checker.results import RunHeader

# Up to this many, each case of a lesser kind is named.
_FEW = 25
_KINDS_BY_INTEREST = (Kind.REGRESSED, Kind.FIXED, Kind.CHANGED, Kind.SUITE_CHANGED, Kind.FLAKY)
_COUNTED_KINDS = (Kind.UNCHECKED, Kind.NEW, Kind.REMOVED)


def diff_lines(comparison: Comparison, *, in_full: bool = False) -> Iterator[str]:
    run, baseline, diff = comparison.run, comparison.baseline, comparison.diff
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
        if change := setup_change(baseline, run):
            yield change
    if baseline or in_full:
        yield from _change_lines(diff, in_full, baseline)
        yield from _step_lines(diff, in_full)
    if diff.broken:
        yield f"broken expectations: {len(diff.broken)}"
    for result in diff.broken:
        assert result.expected
        yield f"  {result.case}: {outcome(result)}; {expectation_words(result.expected)}"
    if in_full:
        for name in LISTS:
            yield f"{name}: {len(diff.entered[name])} entered, {len(diff.dropped[name])} dropped"


def _change_lines(diff: Diff, in_full: bool, baseline: RunHeader | None) -> Iterator[str]:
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
                if kind is Kind.REGRESSED and (entry := diff.open.get(change.case)):
                    yield from (f"    {words}" for words in range_words(entry.regression, baseline))

    just_regressed = {change.case for change in diff.of_kind(Kind.REGRESSED)}
    earlier = {case: entry for case, entry in diff.open.items() if case not in just_regressed}
    if earlier:
        yield f"still open: {len(earlier)}"
    for case, entry in earlier.items():
        assert entry.regression
        since = build_name(entry.regression.first_bad.toolchain)
        yield f"  {case}: {outcome(entry.result)} since {since}"
        yield from (f"    {words}" for words in range_words(entry.regression, None))


def _step_lines(diff: Diff, in_full: bool) -> Iterator[str]:
    for worse, title in ((True, "figures worse"), (False, "figures better")):
        steps = [step for step in diff.steps if step.worse is worse]
        shown = steps if in_full else steps[:_FEW]
        if steps:
            yield f"{title}: {len(steps)}{'' if shown == steps else '; `diff` lists them all'}"
        for step in shown:
            before, after, ratio = step_words(step)
            yield f"  {step.case}: {step.figure.title} {before} -> {after} ({ratio})"
