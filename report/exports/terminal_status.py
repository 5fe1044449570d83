"""The overview, the causes and the runs of one configuration, as lines for the terminal."""

from collections.abc import Iterator
from datetime import UTC

from report.exports.lines import FEW, columns, indented, more
from report.exports.terminal_diff import broken_lines, step_lines
from report.exports.terminal_findings import forecast_lines, triage_lines
from report.links import commit_range_url
from report.news import Group, Row, count_rows
from report.views.causes import RootCause, forecast_of, root_causes
from report.views.overview import Overview
from report.views.series import Series
from report.wording import (
    MEANINGS,
    build_name,
    count_words,
    counted,
    no_causes,
    outcome,
    range_words,
    target_name,
)

_LARGEST_CAUSES = _CASES_OF_A_CAUSE = 5
# Bad news is shown at length, and good news briefly: so many causes, with so many cases each.
_SHOWN = {"bad": (20, 5), "open": (10, 3), "good": (4, 2)}
_THE_REST = "--json FILE has them all"


def heading(series: Series) -> str:
    return f"{series.name}: {target_name(series.latest.header)}"


def status_lines(overview: Overview) -> Iterator[str]:
    yield heading(overview.series)
    yield from indented(_verdict_lines(overview))
    yield from indented(_news_lines(overview))
    if causes := root_causes(overview.series)[0]:
        yield "  Largest causes:"
        yield from (f"  {_cause_line(cause)}" for cause in causes[:_LARGEST_CAUSES])
        yield from (
            f"    {x}" for x in more(causes, _LARGEST_CAUSES, "`zoo-runner causes` has all")
        )


def _verdict_lines(overview: Overview) -> Iterator[str]:
    series, start = overview.series, overview.range_start
    night = series.main_run(series.latest.header)
    yield overview.sentence
    yield f"{build_name(night.toolchain)}, ran {night.started.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    if url := start and commit_range_url(start.toolchain, night.toolchain):
        yield f"Commits: {url}"
    yield count_words(series.latest.standing, night)
    yield from (f"With this build: {words}" for words in [count_words(overview.unjudged)] if words)
    yield from overview.notices
    if covered := overview.coverage:
        yield f"Coverage: {covered.judged:,} of {counted(covered.cases, 'case')} have a verdict."


def _news_lines(overview: Overview) -> Iterator[str]:
    news = overview.news
    for title, groups, tone in overview.sections:
        most_groups, most_rows = _SHOWN[tone]
        yield from [f"{title}: {count_rows(groups):,}"] if groups else []
        for group in groups[:most_groups]:
            yield from indented(_group_lines(group, most_rows))
        yield from indented(more([r for g in groups[most_groups:] for r in g.rows], 0, _THE_REST))
    if broken := overview.series.news.broken:
        yield f"Broken expectations: {len(broken):,}"
        yield from indented(line for result in broken[:FEW] for line in broken_lines(result))
        yield from indented(more(broken, FEW, _THE_REST))
    if news.setbacks or news.gains:
        yield f"Performance and accuracy: {len(news.setbacks):,} worse, {len(news.gains):,} better"
        yield from indented(line for step in news.setbacks[:FEW] for line in step_lines(step))
        yield from indented(more(news.setbacks, FEW, _THE_REST))
    minor = {kind.value: [row.case for row in rows] for kind, rows in news.minor.items()}
    for kind, cases in (minor | news.skips).items():
        named = ", ".join([*cases[:3], *more(cases, 3)])
        yield f"{len(cases):,} {kind} ({MEANINGS[kind]}): {named}"


def _group_lines(group: Group, most: int) -> Iterator[str]:
    failure = group.failure
    yield f"{failure.signature or outcome(failure)} ({counted(len(group.rows), 'case')})"
    yield from indented(line for row in group.rows[:most] for line in _row_lines(row))
    yield from indented(more(group.rows, most, _THE_REST))
    if triaged := group.triaged:
        assert triaged.triage
        yield f"  Triage of {triaged.case}, which `show` has in full:"
        yield from (f"    {line}" for line in triage_lines(triaged.triage))


def _row_lines(row: Row) -> Iterator[str]:
    line = f"{row.case}: {outcome(row.before)} -> {outcome(row.after)}"
    if row.regression:
        line += f"; last good {build_name(row.regression.last_good.toolchain)}"
    yield line
    yield from indented(range_words(row.regression, None))


def cause_lines(series: Series) -> Iterator[str]:
    present, gone = root_causes(series)
    yield heading(series)
    yield from [] if present else [f"  {no_causes(series.latest.standing)}"]
    for cause in present:
        cases = sorted(cause.blocked, key=lambda case: case not in cause.regressed)
        names = (
            f"{c} (regressed)" if c in cause.regressed else c for c in cases[:_CASES_OF_A_CAUSE]
        )
        facts = (
            outcome(cause.example),
            series.forms.words(cause.example),
            f"first seen with {build_name(cause.first_seen.toolchain)}",
            cause.example.issue,
        )
        yield _cause_line(cause)
        yield f"        {'; '.join(filter(None, facts))}"
        yield f"        {', '.join([*names, *more(cases, _CASES_OF_A_CAUSE)])}"
    yield from [f"  {counted(len(gone), 'cause')} no longer seen; {_THE_REST}"] if gone else []
    if forecast := forecast_of(series):
        yield from indented(forecast_lines(forecast))


def _cause_line(cause: RootCause) -> str:
    regressed = f" ({cause.regressions:,} regressed)" if cause.regressions else ""
    return f"{len(cause.blocked):6,}  {cause.name}{regressed}"


def runs_lines(series: Series) -> Iterator[str]:
    rows = [
        (
            run.header.id,
            build_name(run.header.toolchain),
            count_words(run.own, run.header),
            ", ".join([*(f"{n:,} {name}" for name, n in run.moved.items() if n), *run.marks]),
        )
        for run in reversed(series.runs)
    ]
    yield heading(series)
    yield from indented(columns(rows))
