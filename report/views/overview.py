"""The front page's verdict on each configuration."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from report.analysis.changes import Kind
from report.analysis.ordering import misplaced_run
from report.analysis.setups import setup_change
from report.news import News, count_rows, news_of
from report.views.coverage import Coverage, coverage
from report.views.series import Series
from report.wording import counted
from zoo_checker.results import RunHeader, Status

# A nightly that has missed a night. The page's script applies the same rule to the present.
STALE_AFTER = timedelta(hours=48)


@dataclass(frozen=True)
class Overview:
    series: Series
    news: News
    sentence: str
    # One of bad, open, good, neutral.
    tone: str
    notices: list[str]
    last_ran: RunHeader
    is_stale: bool
    coverage: Coverage | None = None

    @property
    def range_start(self) -> RunHeader | None:
        """The run from which the commits hold the culprit of every new regression."""
        rows = (row for group in self.news.regressed for row in group.rows)
        runs = [row.regression.last_good for row in rows if row.regression]
        baseline = self.series.baseline
        return baseline and min([baseline, *runs], key=lambda run: run.order)


def overviews(all_series: Sequence[Series]) -> list[Overview]:
    """Live configurations first, and among them the worst news."""
    newest = max(
        (_last_ran(series) for series in all_series), key=lambda r: r.started, default=None
    )
    made = [_overview(series, newest) for series in all_series if newest]
    return sorted(made, key=lambda o: (o.is_stale, o.tone != "bad", o.tone != "open"))


def _last_ran(series: Series) -> RunHeader:
    return max((run.header for run in series.runs), key=lambda header: header.started)


def _overview(series: Series, newest: RunHeader) -> Overview:
    news, last_ran = news_of(series.news), _last_ran(series)
    behind = newest.started - last_ran.started
    notices = _notices(series)
    if behind > STALE_AFTER:
        notices.insert(0, f"Stale: last run {behind.days} days before the newest run on this site.")
    return Overview(
        series=series,
        news=news,
        sentence=_sentence(series, news),
        tone=_tone(series, news),
        notices=notices,
        last_ran=last_ran,
        is_stale=behind > STALE_AFTER,
        coverage=coverage(series, last_ran.started),
    )


def _sentence(series: Series, news: News) -> str:
    latest = series.latest
    unchecked = len(news.minor.get(Kind.UNCHECKED, ()))
    tail = f"; {unchecked:,} unchecked" if unchecked else ""
    if series.news.broken:
        tail = f"; {counted(len(series.news.broken), 'broken expectation')}{tail}"
    if series.baseline is None:
        counts = latest.standing_counts
        judged = counts[Status.PASSED] + counts[Status.FAILED]
        passed = counts[Status.PASSED] - latest.passed_unrun
        verb = "compiled" if latest.header.compile_only else "passed"
        return f"First run: {passed:,} of {counted(judged, 'case')} {verb}{tail}."
    if news.still_open:
        tail = f"; {counted(count_rows(news.still_open), 'earlier regression')} still open{tail}"
    return f"{news.headline} since {_called(series.baseline, latest.header)}{tail}."


def _called(baseline: RunHeader, latest: RunHeader) -> str:
    old, new = baseline.toolchain, latest.toolchain
    if old.identity == new.identity:
        return "the previous run of this build"
    if old.version != new.version:
        return f"{old.project} {old.version}"
    # Not "yesterday", which the page would still say next week.
    return f"the build of {old.date:%Y-%m-%d}" if old.date else "the previous build"


def _tone(series: Series, news: News) -> str:
    if news.alarming or series.news.broken:
        return "bad"
    if news.still_open:
        return "open"
    counts = series.latest.counts
    learnt_something = not series.is_incomplete and counts[Status.PASSED] + counts[Status.FAILED]
    return "good" if series.baseline and learnt_something and not _misplaced(series) else "neutral"


def _misplaced(series: Series) -> str | None:
    return misplaced_run([run.header for run in series.runs], datetime.now(UTC))


def _notices(series: Series) -> list[str]:
    latest, notices = series.latest, list(filter(None, [_misplaced(series)]))
    if series.is_incomplete:
        notices.append(
            "Incomplete run: the cases that it did not reach keep their earlier verdict."
        )
    if series.baseline and (change := setup_change(series.baseline, latest.header)):
        notices.append(f"{change}. IREE is not all that changed.")
    return notices + _coverage(series)


def _coverage(series: Series) -> list[str]:
    build, judged, older = series.latest.header.toolchain.identity, 0, []
    for case, entry in series.standing.items():
        if entry.verdict_run and entry.result.is_verdict:
            judged += 1
            older += [case] if entry.verdict_run.toolchain.identity != build else []
    # The sentence already counts the unchecked ones.
    if {change.case for change in series.news.of_kind(Kind.UNCHECKED)}.issuperset(older):
        return []
    return [
        f"This build has a verdict on {judged - len(older):,} of {counted(judged, 'case')}; "
        "the others stand as an earlier build left them."
    ]
