"""The words and rows of `compare`, for the terminal, the Markdown and the page alike."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from report.analysis.build_comparison import BuildComparison, ComparedCase, Side
from report.analysis.changes import Kind
from report.analysis.figures import FIGURE_BY_KEY, Figure
from report.quantities import both_values, cost_words, interval_words, ratio_words
from report.wording import build_name, counted, outcome, outcome_and
from zoo_checker.results import COMPILE_TIME, LATENCY, CaseId, Difference, Effect, Method, Result

INTERVALS = (
    "Ratios are new over base, and less is better. "
    "All intervals together hold with 99% confidence. "
    'For a time, "none" means within 2%.'
)
_PARTS = {LATENCY: "dispatches", COMPILE_TIME: "passes"}


@dataclass(frozen=True)
class FigureRow:
    case: CaseId
    figure: Figure
    found: Difference

    @property
    def cells(self) -> tuple[str, str, str, str, str, str]:
        """Base, new, ratio, interval, change and method."""
        found, values = self.found, ("", "")
        if found.base is not None and found.new is not None:
            values = both_values(found.base, found.new, self.figure.unit)
        ratio = "was 0" if found.ratio is None else ratio_words(found.ratio)
        return *values, ratio, interval_words(found), found.change.value, self._method()

    @property
    def sentence(self) -> str:
        base, new, ratio, interval, change, _ = self.cells
        values = f" {base} -> {new}" if base else ""
        ratio += f", {interval}" if interval else ""
        return f"{self.figure.title}{values} ({ratio}): {change}"

    @property
    def causes(self) -> list[str]:
        """For a time that got worse: the parts that cost more, or that none can be named."""
        parts = _PARTS.get(self.figure.key)
        if not parts or self.found.change is not Effect.WORSE:
            return []
        return list(map(cost_words, self.found.costs)) or [
            f"no {parts} stand out, or a build cannot time them"
        ]

    def _method(self) -> str:
        pairs = counted(self.found.pairs, "pair")
        equal = "equal modules and runtime" if self.figure.key == LATENCY else "equal compilers"
        return {
            Method.SHARED_CORE: f"{pairs} on a shared core",
            Method.ALTERNATING: f"{pairs}, alternating",
            Method.EXACT: "exact",
            Method.EQUAL: f"not timed: {equal}",
        }[self.found.method]


def figure_rows(*cases: ComparedCase) -> list[FigureRow]:
    return [
        FigureRow(one.case, FIGURE_BY_KEY[key], found)
        for one in cases
        for key, found in one.figures.items()
    ]


def side_name(side: Side) -> str:
    place = f" in {side.iree}" if side.iree and side.iree != side.toolchain.release else ""
    flags = f" with {shlex.join(side.compile_args)}" if side.compile_args else ""
    return f"{build_name(side.toolchain)}{place}{flags}"


def verdict_words(one: ComparedCase) -> str:
    def told(result: Result) -> str:
        return outcome_and(result, result.signature or result.message)

    if one.kind is None and outcome(one.base) == outcome(one.new):
        return f"{told(one.new)}, on both sides"
    kind = f"{one.kind}: " if one.kind and not (one.kind is Kind.FLAKY and one.base.flaky) else ""
    return f"{kind}{told(one.base)} -> {told(one.new)}"


def mean_rows(comparison: BuildComparison) -> Iterator[tuple[str, str, str, str]]:
    """Figure, ratio, interval and number of cases."""
    for key, mean in comparison.means.items():
        bounds = (mean.low, mean.high) if mean.low != mean.high else ()
        interval = " to ".join(ratio_words(bound)[:-1] for bound in bounds if bound)
        cases = counted(mean.cases, "case")
        yield FIGURE_BY_KEY[key].title, ratio_words(mean.ratio), interval, cases


def summary_sentence(comparison: BuildComparison) -> str:
    cases = comparison.cases
    counts = {
        **{kind.value: sum(one.kind is kind for one in cases) for kind in reversed(Kind)},
        "failing on both sides": sum(one.kind is None and one.new.is_failure for one in cases),
        "with a figure worse": sum(one.has(Effect.WORSE) for one in cases),
        "with a figure better": sum(one.has(Effect.BETTER) for one in cases),
        "with a figure unsure": sum(one.has(Effect.UNSURE) for one in cases),
        "not timed": sum(bool(one.untimed) for one in cases),
        "more not reached": len(comparison.not_reached),
    }
    found = ", ".join(f"{count:,} {words}" for words, count in counts.items() if count)
    return f"{counted(len(cases), 'case')} compared: {found or 'no change'}."
