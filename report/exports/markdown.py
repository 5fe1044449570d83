"""Runs as Markdown for a job summary or a pull request: the worst news first."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from report.analysis.changes import Kind
from report.analysis.setups import setup_change
from report.analysis.steps import Step
from report.exports.judged import Judged
from report.exports.lines import more
from report.exports.tables import (
    as_markdown,
    literal,
    markdown_heading,
    markdown_row,
    summary_table,
)
from report.news import Group, Row, news_of
from report.quantities import step_title, step_words
from report.wording import (
    COMPILED_NOT_RUN,
    attempts_words,
    build_name,
    expectation_words,
    outcome,
    range_words,
    severity,
    unconfirmed_words,
)
from zoo_checker.results import Result, RunHeader, Status

# GitHub takes 65,536 characters in a comment, and 1 MiB in a job summary.
MAX_BYTES = 65_000
_ROWS_OF_LESSER_NEWS = 50
_MAX_CELL = 300
_CHANGE_COLUMNS = ("case", "before", "now", "cause")
_STEP_COLUMNS = ("case", "figure", "before", "now", "ratio")


@dataclass(frozen=True)
class Section:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    is_alarming: bool = False


def encode_markdown(runs: Sequence[Judged]) -> bytes:
    opening = "".join(["## Zoo Runner\n\n", *(line for run in runs for line in _verdict(run))])
    closing = f"\n### Summary\n\n{as_markdown(summary_table([judged.run for judged in runs]))}"
    # Every configuration's regressions come before any one's lesser news.
    sections = [
        (f"{section.title}{f' in {literal(judged.run.config.name)}' if runs[1:] else ''}", section)
        for alike in zip(*map(_sections, runs), strict=True)
        for judged, section in zip(runs, alike, strict=True)
    ]
    return within_a_comment(opening, sections, closing)


def within_a_comment(opening: str, sections: Sequence[tuple[str, Section]], closing: str) -> bytes:
    """Joins the sections that have rows, each under its title. Rows that do not fit are counted."""
    sections = [(title, section) for title, section in sections if section.rows]
    frames = [_rendered(title, section, room=0) for title, section in sections]
    room = MAX_BYTES - len("".join([opening, closing, *frames]).encode())
    body = ""
    for (title, section), frame in zip(sections, frames, strict=True):
        text = _rendered(title, section, room)
        room -= len(text.encode()) - len(frame.encode())
        body += text
    return f"{opening}{body}{closing}".encode()


def _rendered(title: str, section: Section, room: int) -> str:
    """`room` is for the rows alone."""
    shown: list[str] = []
    for cells in section.rows if section.is_alarming else section.rows[:_ROWS_OF_LESSER_NEWS]:
        row = markdown_row(cell[:_MAX_CELL] for cell in cells)
        room -= len(row.encode())
        if room < 0:
            break
        shown.append(row)
    left_out = len(section.rows) - len(shown)
    ending = f"\nAnd {left_out:,} more.\n" if left_out else ""
    heading = f"\n### {title} ({len(section.rows):,})\n\n{markdown_heading(section.columns)}"
    return "".join([heading, *shown, ending])


def _verdict(judged: Judged) -> Iterator[str]:
    run, baseline = judged.run, judged.comparison.baseline
    news = news_of(judged.comparison.diff)
    sentence = f"No earlier run to compare with{news.tail}."
    if baseline:
        since = literal(build_name(baseline.toolchain))
        sentence = f"**{news.headline}** since {since}{news.tail}."
    mode = f" ({COMPILED_NOT_RUN})" if run.compile_only else ""
    yield f"- {literal(run.config.name)}{mode}, {literal(build_name(run.toolchain))}: {sentence}\n"
    if why := judged.decision.why:
        yield f"  - Exit status {judged.decision.status}: {literal(why[:_MAX_CELL])}\n"
    if count := judged.comparison.unconfirmed:
        yield f"  - {unconfirmed_words(count)}\n"
    if baseline and (skipped := judged.comparison.diff.skipped):
        names = [*(literal(case[:_MAX_CELL]) for case in skipped[:5]), *more(skipped, 5)]
        yield f"  - Newly skipped: {', '.join(names)}\n"
    if warning := judged.comparison.warning:
        yield f"  - {literal(warning)}\n"
    if baseline and (change := setup_change(baseline, run)):
        yield f"  - IREE is not all that changed. {literal(change[:_MAX_CELL])}\n"


def _sections(judged: Judged) -> list[Section]:
    diff, results = judged.comparison.diff, judged.run.results
    news, baseline = news_of(diff), judged.comparison.baseline
    broken = [(*_result_cells(r), expectation_words(r.expected)) for r in diff.broken if r.expected]
    told = {change.case for change in diff.changes if change.kind is not Kind.NEW} | set(diff.open)
    told |= {result.case for result in diff.broken}
    others = [r for r in results if r.is_failure and not r.fails_as_expected and r.case not in told]
    changed = [*news.minor.get(Kind.CHANGED, ()), *news.minor.get(Kind.SUITE_CHANGED, ())]
    late = [
        (case, build_name(state.regression.first_bad.toolchain), state.result.signature or "")
        for case, state in judged.comparison.revealed.items()
        if state.regression
    ]
    return [
        Section(
            "Regressions", _CHANGE_COLUMNS, _grouped(news.regressed, baseline), is_alarming=True
        ),
        Section("Regressed with another build", ("case", "since", "cause"), late, True),
        Section("Failing worse", _CHANGE_COLUMNS, _grouped(news.worse), is_alarming=True),
        Section("Broken expectations", ("case", "now", "cause", "foretold"), broken, True),
        Section("Still open", _CHANGE_COLUMNS, _grouped(news.still_open)),
        Section("Performance and accuracy: worse", _STEP_COLUMNS, _steps(news.setbacks)),
        Section("Fixes", _CHANGE_COLUMNS, _grouped(news.fixed)),
        Section("Performance and accuracy: better", _STEP_COLUMNS, _steps(news.gains)),
        Section(
            "Flaky", ("case", "attempts"), [(r.case, attempts_words(r)) for r in results if r.flaky]
        ),
        Section(
            "Unchecked",
            ("case", "result", "why"),
            [_result_cells(r) for r in results if r.status is Status.ERROR],
        ),
        Section("Failing differently, or changed themselves", _CHANGE_COLUMNS, _changes(changed)),
        Section(
            "Other failures",
            ("case", "result", "cause"),
            [
                _result_cells(result)
                for result in sorted(others, key=severity)
                if not result.reference_suspect
            ],
        ),
        Section(
            "Suspect references, where a second runtime agrees with IREE",
            ("case", "result", "cause"),
            [_result_cells(result) for result in results if result.reference_suspect],
        ),
    ]


def _grouped(groups: Iterable[Group], baseline: RunHeader | None = None) -> list[Sequence[str]]:
    return _changes((row for group in groups for row in group.rows), baseline)


def _changes(rows: Iterable[Row], baseline: RunHeader | None = None) -> list[Sequence[str]]:
    def cause(row: Row) -> str:
        signature = next((r.signature for r in (row.after, row.before) if r and r.signature), "")
        return "; ".join([signature, *range_words(row.regression, baseline)])

    return [(row.case, outcome(row.before), outcome(row.after), cause(row)) for row in rows]


def _steps(steps: Iterable[Step]) -> list[Sequence[str]]:
    return [(step.case, step_title(step), *step_words(step)) for step in steps]


def _result_cells(result: Result) -> Sequence[str]:
    return result.case, outcome(result), result.signature or result.message or ""
