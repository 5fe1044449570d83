"""Runs as tables, in Markdown or CSV, and as lists of names."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from report.wording import FORMULA_START, build_name, outcome, printable
from zoo_checker.results import Result, Run, Stage, Status

Cell = str | int | float | None
# The first row is the heading.
Table = list[Sequence[Cell]]

# A name in quotes, or a word without the punctuation after it.
_WORD = re.compile(r"'[^']*'|[^ ]*[^ .,:;]")
_HARMLESS = re.compile(r"[A-Za-z0-9(),;%' +-]*(\.(\d+[e\d+%-]*|sh))?|https?://[\w./#-]+")
_PLAIN = re.compile(r"[A-Za-z0-9 ,;()]*")


def status_table(runs: Sequence[Run]) -> Table:
    heading = ("config", "case", "status", "stage", "result", "detail")
    rows = (
        (run.config.name, r.case, r.status, r.stage, outcome(r), r.signature or r.message)
        for run in runs
        for r in run.results
    )
    return [heading, *rows]


def time_table(runs: Sequence[Run]) -> Table:
    """In seconds, the slowest case first."""

    def total(result: Result) -> float:
        return round(sum(result.seconds.values()), 3)

    rows = (
        (run.config.name, r.case, *(r.seconds.get(stage) for stage in Stage), total(r))
        for run in runs
        for r in sorted(run.results, key=total, reverse=True)
        if r.seconds
    )
    return [("config", "case", *Stage, "total"), *rows]


def summary_table(runs: Sequence[Run]) -> Table:
    """Each case counts in one column only."""
    columns = (
        "passed",
        "not verified",
        "failed",
        "suspect references",
        "expected failures",
        "flaky",
        "skipped",
        "errors",
    )
    table: Table = [("config", "compiler", "total", *columns)]
    for run in runs:
        counts = Counter(map(_column, run.results))
        figures = (counts[column] for column in columns)
        table.append((run.config.name, build_name(run.toolchain), len(run.results), *figures))
    return table


def _column(result: Result) -> str:
    if result.flaky:
        return "flaky"
    if result.fails_as_expected:
        return "expected failures"
    if result.reference_suspect:
        return "suspect references"
    if result.is_unrun:
        return "not verified"
    return "errors" if result.status is Status.ERROR else result.status.value


def names_with(status: Status, run: Run) -> bytes:
    """A flaky case is among the failed: it is worth another look, and is not sound."""
    return "".join(f"{r.case}\n" for r in run.results if r.status is status).encode()


def as_csv(table: Table) -> str:
    def inert(cell: Cell) -> Cell:
        if not isinstance(cell, str):
            return cell
        return re.sub(FORMULA_START, r"\1'", printable(cell))

    text = io.StringIO()
    csv.writer(text).writerows(map(inert, row) for row in table)
    return text.getvalue()


def as_markdown(table: Table) -> str:
    return "".join([markdown_heading(table[0]), *map(markdown_row, table[1:])])


def markdown_heading(names: Sequence[Cell]) -> str:
    return f"{markdown_row(names)}|{'---|' * len(names)}\n"


def markdown_row(cells: Iterable[Cell]) -> str:
    shown = (literal(c).replace("|", "\\|") if isinstance(c, str) else c for c in cells)
    return f"| {' | '.join('' if cell is None else str(cell) for cell in shown)} |\n"


def fence_around(text: str, shortest: int = 1) -> str:
    """More backticks than the text has in a row, so that it cannot close the fence."""
    return "`" * max(shortest, 1 + max(map(len, re.findall("`+", text)), default=0))


def literal(text: str) -> str:
    """Inside a code span nothing is markup, a link or a mention of someone."""
    if _PLAIN.fullmatch(text):
        return text
    fence = fence_around(text)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{printable(text)}{padding}{fence}"


def escaped(sentence: str) -> str:
    """Word by word, so that a sentence with a name in it still reads as one."""
    return _WORD.sub(lambda w: w[0] if _HARMLESS.fullmatch(w[0]) else literal(w[0]), sentence)
