"""The front page's verdict on each configuration."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from report.analysis.changes import Kind
from report.analysis.counts import Counts
from report.analysis.ordering import misplaced_run
from report.analysis.setups import setup_change
from report.news import Group, News, news_of
from report.views.coverage import Coverage, coverage
from report.views.series import Series
from report.wording import baseline_name, counted, unconfirmed_words
from zoo_checker.results import RunHeader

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
    def unjudged(self) -> Counts:
        """The cases that the newest build could not judge. The standing may count them too."""
        return Counts(**Counter(self.series.unjudged.values()))

    @property
    def sections(self) -> list[tuple[str, list[Group], str]]:
        """The groups of news in the order in which they are shown, each with title and tone."""
        return [
            ("New regressions", self.news.regressed, "bad"),
            ("Failing worse", self.news.worse, "bad"),
            ("Still open", self.news.still_open, "open"),
            ("Fixes", self.news.fixed, "good"),
        ]

    @property
    def range_start(self) -> RunHeader | None:
        """The run from which the commits hold the culprit of every new regression."""
        rows = (row for group in self.news.regressed for row in group.rows)
        runs = [row.regression.last_good for row in rows if row.regression]
        baseline = self.series.baseline
        return baseline and min([baseline, *runs], key=lambda run: run.order)


def overviews(all_series: Sequence[Series], now: datetime | None = None) -> list[Overview]:
    """Live configurations first, and among them the worst news.

    A page leaves out `now`, since it is read later than it is made.
    """
    newest = max(
        (_last_ran(series) for series in all_series), key=lambda r: r.started, default=None
    )
    made = [_overview(series, now or newest.started, bool(now)) for series in all_series if newest]
    return sorted(made, key=lambda o: (o.is_stale, o.tone != "bad", o.tone != "open"))


def _last_ran(series: Series) -> RunHeader:
    """Goes by the newest build, so that backfilling an old one hides no dead nightly."""
    return max(
        (run.header for run in series.runs_of_build(series.latest.header)),
        key=lambda header: header.started,
    )


def _overview(series: Series, present: datetime, is_by_clock: bool) -> Overview:
    news, last_ran = news_of(series.news), _last_ran(series)
    behind = present - last_ran.started
    notices = _notices(series)
    if behind > STALE_AFTER:
        when = "ago" if is_by_clock else "before the newest run on this site"
        notices.insert(0, f"Stale: last run {behind.days} days {when}.")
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
    latest = series.latest.header
    if series.baseline:
        return news.since(baseline_name(series.baseline, latest))
    good, judged = series.latest.standing.share(compile_only=latest.compile_only)
    verb = "compiled" if latest.compile_only else "passed"
    return f"First run: {good:,} of {counted(judged, 'case')} {verb}{news.tail}."


def _tone(series: Series, news: News) -> str:
    judged = series.latest.standing.share(compile_only=series.latest.header.compile_only)[1]
    is_old_news = not series.has_new_verdicts or 2 * series.unrenewed > judged
    is_doubtful = series.is_incomplete or is_old_news or _misplaced(series)
    is_sure = series.baseline and not (is_doubtful or series.unreadable)
    return "good" if is_sure and news.tone == "neutral" else news.tone


def _misplaced(series: Series) -> str | None:
    return misplaced_run(series.headers, datetime.now(UTC))


def _notices(series: Series) -> list[str]:
    latest, notices = series.latest, list(filter(None, [_misplaced(series)]))
    if series.is_incomplete:
        notices.append(
            "Incomplete run: the cases that it did not reach keep their earlier verdict."
        )
    if series.baseline and (change := setup_change(series.baseline, latest.header)):
        notices.append(f"{change}. IREE is not all that changed.")
    if series.unconfirmed:
        notices.append(unconfirmed_words(series.unconfirmed))
    return notices + _coverage(series)


def _coverage(series: Series) -> list[str]:
    judged = sum(entry.result.is_verdict for entry in series.standing.values())
    older = [case for case, entry in series.standing.items() if series.is_from_older_build(entry)]
    # The sentence already counts the unchecked ones.
    if {change.case for change in series.news.of_kind(Kind.UNCHECKED)}.issuperset(older):
        return []
    return [
        f"This build has a verdict on {judged - len(older):,} of {counted(judged, 'case')}; "
        "the others stand as an earlier build left them."
    ]
