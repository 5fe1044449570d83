"""Renders the site from history alone. The same history gives the same bytes."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from importlib.resources import files
from itertools import islice
from pathlib import Path

from jinja2 import Environment
from markupsafe import Markup

from report.history.gaps import first_run_id, runs_after_gaps
from report.history.index import without_collecting
from report.history.run_files import Stamp, stamp_of
from report.history.store import History
from report.site import script_data, urls
from report.site.badges import badge_for
from report.site.destination import FEED, check_destination, section_pages
from report.site.feed import feed_entries, urn
from report.site.page_cache import (
    PageCache,
    case_key,
    earlier_periods_key,
    operator_key,
    run_key,
    run_list_key,
)
from report.site.publish import FRONT_PAGE, Publisher, publishing
from report.site.run_lists import run_lists
from report.site.templating import compile_templates, environment
from report.site.trends import trend_figures
from report.views.case_page import CaseSection, case_sections
from report.views.causes import forecast_of, root_causes
from report.views.folding import fold_series
from report.views.operators import operators_in, support
from report.views.overview import STALE_AFTER, Overview, overviews
from report.views.performance import performance_of
from report.views.series import Series
from zoo_checker.locking import SHARED
from zoo_checker.results import CaseId, TextId

_LATEST_DATA = "data/latest.js"
# For each series, on one page.
_RUNS_LISTED = 100
_PIECES_AT_ONCE = 4096


def warm_up() -> None:
    """Does beforehand what does not depend on history."""
    compile_templates()


def render_site(
    history: History, folder: Path, alias: str | None = None, url: str | None = None
) -> Path:
    """Returns the front page. With `alias`, that page is also written under that name.

    `url` is where the site is published, for the links that are read elsewhere.
    """
    check_destination(folder, alias)
    # History is read inside, so that of two concurrent renderers the later one sees both runs.
    with publishing(folder) as publisher, history.held(SHARED):
        assets = _write_assets(publisher)
        with without_collecting():
            folded = _folded(history)
        _Site(history, folded, publisher, assets, folder, url, alias).write()
    return folder.absolute() / FRONT_PAGE


def _write_assets(publisher: Publisher) -> dict[str, str]:
    assets = {file.name: file for file in files("site_templates").joinpath("assets").iterdir()}
    assets["plotly.js"] = files("plotly").joinpath("package_data", "plotly.min.js")
    write = publisher.write_named_by_content
    return {name: write(f"assets/{name}", file.read_bytes()) for name, file in assets.items()}


def _folded(history: History) -> list[Series]:
    folded = [fold_series(name, history, runs) for name, runs in history.series().items()]
    return [series for series in folded if series.runs]


class _Site:
    def __init__(
        self,
        history: History,
        all_series: Sequence[Series],
        publisher: Publisher,
        assets: dict[str, str],
        folder: Path,
        url: str | None,
        alias: str | None,
    ) -> None:
        self._alias = alias
        self._sections = section_pages(folder, alias)
        self._history = history
        self._series = all_series
        self._lists = [run_lists(series, history.index) for series in all_series]
        self._overviews = overviews(all_series)
        self._publisher = publisher
        self._cases = sorted({case for series in all_series for case in series.tracks})
        self._operators = operators_in(all_series)
        self._known_operators = {operator.name for operator in self._operators}
        self._is_indexed = history.index is not None and all(s.chain for s in all_series)
        self._cache = PageCache(history.index if self._is_indexed else None, folder, self._sections)
        publisher.after_commit = self._cache.save
        self._texts: dict[TextId, Stamp] = {}
        self._logs = self._write_logs()
        shared = {
            "known_operators": self._known_operators,
            "all_series": all_series,
            "sections": self._sections,
            "logs": self._logs,
            "address": urls.folder_url(url) if url else "",
        }
        self._top = environment("", {**shared, "files": assets | self._write_data()})
        # These name no data file, or every run would change them all.
        self._nested = environment("../", {**shared, "files": assets | {"latest": _LATEST_DATA}})

    def write(self) -> None:
        verdicts, history = self._overviews, self._history
        causes = {series.name: root_causes(series) for series in self._series}
        front_page = _rendered(
            self._top,
            "overview.html",
            overviews=verdicts,
            causes=causes,
            stale_hours=STALE_AFTER.total_seconds() / 3600,
            unreadable=sorted(str(path.relative_to(history.folder)) for path in history.problems),
        )
        content = b"".join(front_page)
        self._publisher.write(FRONT_PAGE, content)
        if self._alias:
            self._publisher.write(self._alias, content, may_replace=True)
        forecasts = {series.name: forecast_of(series) for series in self._series}
        self._page("causes.html", "causes.html", causes=causes, forecasts=forecasts)
        self._page("runs.html", "runs.html", newest=_RUNS_LISTED, earlier=_earlier_runs)
        for name in ("compare.html", "cases.html", "trends.html"):
            self._page(name, name)
        self._page(self._sections["performance"], "performance.html", performance_of=performance_of)
        self._write_runs()
        self._write_operators()
        self._write_badges(verdicts)
        self._write_feed()
        for case in self._cases:
            key = partial(case_key, case, self._series, self._texts, self._known_operators)
            if self._is_due(name := urls.case_url(case), key):
                parts = case_sections(case, self._series, self._history)
                earlier = partial(self._earlier_periods, case)
                self._page(name, "case.html", case=case, parts=parts, earlier_periods=earlier)

    def _earlier_periods(self, case: CaseId, part: CaseSection) -> Markup:
        """Kept, or every night would cost more than the last."""
        if not (periods := part.timeline[1:]):
            return Markup()
        template = self._nested.get_template("periods.html")
        make = partial(template.render, periods=periods, regression=part.regression)
        key = earlier_periods_key(case, part, self._logs)
        return Markup(self._cache.fragment(f"{part.series.name} {case}", key, make))

    def _is_due(self, name: str, key: Callable[[], object]) -> bool:
        """Whether the file has to be made. If not, the one in the site stays."""
        if self._is_indexed and self._cache.is_current(name, key()):
            self._publisher.keep(name)
            return False
        return True

    def _page(self, name: str, template: str, **values: object) -> None:
        jinja = self._nested if "/" in name else self._top
        self._publisher.write(name, _rendered(jinja, template, **values))

    def _write_data(self) -> dict[str, str]:
        pairs = list(zip(self._series, self._lists, strict=True))
        stale = {overview.series.name for overview in self._overviews if overview.is_stale}
        data = {
            "runs": [
                script_data.series_row(series, lists.rows, is_stale=series.name in stale)
                for series, lists in pairs
            ],
            "trends": [trend_figures(series, lists.points) for series, lists in pairs],
            "table": script_data.case_table(self._series, self._cases),
            "standings": script_data.replay_data(lists.replay for lists in self._lists),
        }
        write = self._publisher.write_named_by_content
        names = {
            name: write(f"data/{name}.js", script_data.as_script(name, value))
            for name, value in data.items()
        }
        self._publisher.write(_LATEST_DATA, script_data.as_script("latest", names))
        return names

    def _write_logs(self) -> set[str]:
        """The last log of each stretch of like results, so that logs grow with changes only."""
        briefs = [brief for series in self._series for brief in series.briefs.values()]
        logs, written = {log for brief in briefs for log in brief.logs}, set()
        texts = {name for brief in briefs for name in brief.texts} if self._is_indexed else ()
        self._texts = {name: stamp_of(self._history.text_path(name)) for name in texts}
        for log in logs:
            if not self._is_due(urls.log_url(log), partial(self._texts.get, log)):
                written.add(log)
            elif (text := self._history.text(log)) is not None:
                # The byte order mark tells a browser the encoding where no server does.
                self._publisher.write(urls.log_url(log), text.encode("utf-8-sig"))
                written.add(log)
        return written

    def _write_runs(self) -> None:
        for series, lists in zip(self._series, self._lists, strict=True):
            for position, header in enumerate(series.headers):
                key = partial(run_key, series, position, lists.logs[position], self._logs)
                if self._is_due(name := urls.run_url(header), key):
                    run, before = (
                        series.runs[position],
                        series.runs[position - 1] if position else None,
                    )
                    following = next(iter(series.headers[position + 1 : position + 2]), None)
                    self._page(name, "run.html", run=run, before=before, following=following)
            for positions in _earlier_runs(series):
                name = urls.run_list_url(series.name, positions)
                if self._is_due(name, partial(run_list_key, series, positions)):
                    self._page(name, "earlier_runs.html", series=series, positions=positions)

    def _write_operators(self) -> None:
        operators = self._operators
        self._page("operators.html", "operators.html", operators=operators, support=support)
        for operator in operators:
            name = urls.operator_url(operator.name)
            if self._is_due(name, partial(operator_key, operator, self._series)):
                self._page(name, "operator.html", operator=operator, support=support)

    def _write_badges(self, verdicts: Sequence[Overview]) -> None:
        for overview in verdicts:
            badge, name = badge_for(overview), overview.series.name
            self._page(urls.badge_url(name, "svg"), "badge.svg", badge=badge)
            self._publisher.write(urls.badge_url(name, "json"), badge.endpoint())

    def _write_feed(self) -> None:
        starts = (header.started for series in self._series for header in series.headers)
        with_news = [lists.has_news for lists in self._lists]
        self._page(
            FEED,
            "feed.xml",
            entries=feed_entries(self._series, with_news, runs_after_gaps(self._history)),
            updated=max(starts, default=datetime.fromtimestamp(0, UTC)),
            oldest=first_run_id(self._history),
            urn=urn,
        )


def _earlier_runs(series: Series) -> list[range]:
    """Divides the runs that the Runs page leaves out among full pages, which never change."""
    starts = range(0, len(series.runs) - _RUNS_LISTED, _RUNS_LISTED)
    return [range(start, start + _RUNS_LISTED) for start in starts]


def _rendered(jinja: Environment, template: str, **values: object) -> Iterator[bytes]:
    """Piece by piece, since a page may list every case."""
    pieces = jinja.get_template(template).generate(values)
    while batch := list(islice(pieces, _PIECES_AT_ONCE)):
        yield "".join(batch).encode()
