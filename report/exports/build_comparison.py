"""What `compare` found, for the terminal, as JSON and as Markdown."""

from collections.abc import Iterator, Sequence

from report.analysis.build_comparison import BuildComparison, ComparedCase
from report.analysis.gate import Decision
from report.exports.diff_json import encode_json
from report.exports.lines import indented
from report.exports.markdown import Section, within_a_comment
from report.exports.tables import literal
from report.views.build_comparison import (
    INTERVALS,
    figure_rows,
    mean_rows,
    side_name,
    summary_sentence,
    verdict_words,
)
from zoo_checker.results import Effect, Method

_COLUMNS = ("case", "figure", "base", "new", "ratio", "interval", "change", "method")


def case_lines(one: ComparedCase) -> Iterator[str]:
    yield f"{one.case}: {verdict_words(one)}"
    rows = figure_rows(one)
    same = [r for r in rows if r.found.method is Method.EXACT and r.found.base == r.found.new]
    shown = [row for row in rows if row not in same]
    table = [
        (row.figure.title, f"{base} -> {new}" if base else "", *rest)
        for row in shown
        for base, new, *rest in [row.cells]
    ]
    for row, line in zip(shown, _aligned(table), strict=True):
        yield from indented([line, *indented(row.causes)])
    if same:
        yield f"  the same: {', '.join(f'{row.figure.title} {row.cells[0]}' for row in same)}"
    yield from indented(one.untimed)


def summary_lines(comparison: BuildComparison) -> Iterator[str]:
    yield f"Base: {side_name(comparison.base)}"
    yield f"New:  {side_name(comparison.new)}"
    if means := list(mean_rows(comparison)):
        yield from ("Geometric means:", *indented(_aligned(means)), INTERVALS)
    if any(one.has(Effect.UNSURE) for one in comparison.cases):
        yield "A longer --max-time settles more of the figures that are unsure."
    yield summary_sentence(comparison)


def _aligned(table: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width)
        yield "  ".join(cells).rstrip()


def as_json(comparison: BuildComparison) -> bytes:
    cases = [
        {
            "case": one.case,
            "verdict": one.kind,
            **{
                side: {
                    key: getattr(result, key) for key in ("status", "stage", "signature", "message")
                }
                for side, result in (("base", one.base), ("new", one.new))
            },
            "figures": one.figures,
            "untimed": one.untimed,
        }
        for one in comparison.cases
    ]
    sides = {"base": comparison.base, "new": comparison.new}
    totals = {"geometric_means": comparison.means, "not_reached": comparison.not_reached}
    return encode_json({**sides, "cases": cases, **totals})


def as_markdown(comparison: BuildComparison, decision: Decision) -> bytes:
    cases, rows = comparison.cases, figure_rows(*comparison.cases)
    opening = [
        f"## Zoo Runner: comparison\n\n**{summary_sentence(comparison)}**\n",
        f"- Base: {literal(side_name(comparison.base))}",
        f"- New: {literal(side_name(comparison.new))}",
        *([f"- Exit status {decision.status}: {literal(decision.why)}"] if decision.why else []),
    ]

    def figures(title: str, *changes: Effect) -> Section:
        chosen = (row for row in rows if row.found.change in changes)
        if Effect.NONE in changes:
            chosen = (row for row in chosen if row.found.pairs)
        cells = [(row.case, row.figure.title, *row.cells) for row in chosen]
        return Section(title, _COLUMNS, cells, is_alarming=Effect.WORSE in changes)

    differing = sorted((one for one in cases if one.kind), key=lambda one: not one.is_alarming)
    verdicts = [(one.case, verdict_words(one)) for one in differing]
    causes = [(row.case, row.figure.title, words) for row in rows for words in row.causes]
    sections = [
        Section("Geometric means", ("figure", "ratio", "interval", "of"), [*mean_rows(comparison)]),
        Section("Verdicts that differ", ("case", "verdicts"), verdicts, is_alarming=True),
        figures("Worse", Effect.WORSE),
        Section("What costs more", ("case", "figure", "dispatch or pass"), causes),
        figures("Better", Effect.BETTER),
        figures("Unsure", Effect.UNSURE),
        Section("Not timed", ("case", "why"), [(c.case, why) for c in cases for why in c.untimed]),
        figures("Timed, with no change", Effect.NONE),
    ]
    titled = [(section.title, section) for section in sections]
    return within_a_comment("\n".join([*opening, ""]), titled, f"\n{INTERVALS}\n")
