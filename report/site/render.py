"""Renders the site from history alone. The same history gives the same bytes."""

import gc
import hashlib
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from importlib.resources import files
from itertools import islice
from pathlib import Path
from uuid import UUID

from jinja2 import Environment

from report.history.store import History
from report.news import news_of
from report.site import script_data, urls
from report.site.badges import badge_for
from report.site.case_page import case_sections
from report.site.causes import root_causes
from report.site.destination import FEED, SECTIONS, check_destination
from report.site.folding import fold_series
from report.site.operators import operators_in, support
from report.site.overview import STALE_AFTER, Overview, overviews
from report.site.publish import FRONT_PAGE, Publisher, publishing
from report.site.series import Series
from report.site.templating import compile_templates, environment
from report.site.trends import load_validators, trend_figures
from zoo_checker.locking import SHARED

_FEED_ENTRIES = 50


def warm_up() -> None:
    """Does beforehand what does not depend on history."""
    compile_templates()
    load_validators()


def render_site(history: History, folder: Path, alias: str | None = None) -> Path:
    """Returns the front page. With `alias`, that page is also written under that name."""
    check_destination(folder, alias)
    # History is read inside, so that of two concurrent renderers the later one sees both runs.
    with publishing(folder) as publisher, history.held(SHARED):
        assets = _write_assets(publisher)
        _Site(history, _folded(history), publisher, assets).write(alias)
    return folder.absolute() / FRONT_PAGE


def _write_assets(publisher: Publisher) -> dict[str, str]:
    assets = {file.name: file for file in files("site_templates").joinpath("assets").iterdir()}
    assets["plotly.js"] = files("plotly").joinpath("package_data", "plotly.min.js")
    write = publisher.write_named_by_content
    return {name: write(f"assets/{name}", file.read_bytes()) for name, file in assets.items()}


def _folded(history: History) -> list[Series]:
    # Records form no cycles, and searching them for some costs more with every run kept.
    gc.disable()
    try:
        folded = [fold_series(name, history, runs) for name, runs in history.series().items()]
    finally:
        gc.enable()
    return [series for series in folded if series.runs]


class _Site:
    def __init__(
        self,
        history: History,
        all_series: Sequence[Series],
        publisher: Publisher,
        assets: dict[str, str],
    ) -> None:
        self._history = history
        self._series = all_series
        self._publisher = publisher
        self._cases = sorted({case for series in all_series for case in series.tracks})
        self._operators = operators_in(all_series)
        shared = {
            "known_operators": {operator.name for operator in self._operators},
            "all_series": all_series,
            "sections": SECTIONS,
            "files": assets | self._write_data(),
            "logs": self._write_logs(),
        }
        self._top = environment("", shared)
        self._nested = environment("../", shared)

    def write(self, alias: str | None) -> None:
        verdicts = overviews(self._series)
        causes = {series.name: root_causes(series) for series in self._series}
        front_page = _rendered(
            self._top,
            "overview.html",
            overviews=verdicts,
            causes=causes,
            stale_hours=STALE_AFTER.total_seconds() / 3600,
            unreadable=sorted(f"{path.parent.name}/{path.name}" for path in self._history.problems),
        )
        content = b"".join(front_page)
        self._publisher.write(FRONT_PAGE, content)
        if alias:
            self._publisher.write(alias, content, may_replace=True)
        self._page("causes.html", "causes.html", causes=causes)
        for name in ("runs.html", "compare.html", "cases.html", "trends.html"):
            self._page(name, name)
        self._write_runs()
        self._write_operators()
        self._write_badges(verdicts)
        self._write_feed()
        for case in self._cases:
            parts = case_sections(case, self._series, self._history)
            self._page(urls.case_url(case), "case.html", case=case, parts=parts)

    def _page(self, name: str, template: str, **values: object) -> None:
        jinja = self._nested if "/" in name else self._top
        self._publisher.write(name, _rendered(jinja, template, **values))

    def _write_data(self) -> dict[str, str]:
        data = {
            "runs": script_data.run_index(self._series),
            "trends": map(trend_figures, self._series),
            "table": script_data.case_table(self._series, self._cases),
            "standings": script_data.standings(self._series, self._cases),
        }
        write = self._publisher.write_named_by_content
        return {
            name: write(f"data/{name}.js", script_data.as_script(name, value))
            for name, value in data.items()
        }

    def _write_logs(self) -> set[str]:
        """The last log of each stretch of like results, so that logs grow with changes only."""
        written = set()
        tracks = (track for series in self._series for track in series.tracks.values())
        shown = (s.result for track in tracks for s in track.stretches if s.result)
        for log in {r.log for result in shown for r in (result, *result.attempts) if r.log}:
            if (text := self._history.text(log)) is not None:
                # The byte order mark tells a browser the encoding where no server does.
                self._publisher.write(urls.log_url(log), text.encode("utf-8-sig"))
                written.add(log)
        return written

    def _write_runs(self) -> None:
        for series in self._series:
            following = [run.header for run in series.runs[1:]]
            for run, after in zip(series.runs, [*following, None], strict=True):
                news = news_of(run.diff)
                self._page(
                    urls.run_url(run.header), "run.html", run=run, news=news, following=after
                )

    def _write_operators(self) -> None:
        operators = self._operators
        self._page("operators.html", "operators.html", operators=operators, support=support)
        for operator in operators:
            name = urls.operator_url(operator.name)
            self._page(name, "operator.html", operator=operator, support=support)

    def _write_badges(self, verdicts: Sequence[Overview]) -> None:
        for overview in verdicts:
            badge, name = badge_for(overview), overview.series.name
            self._page(urls.badge_url(name, "svg"), "badge.svg", badge=badge)
            self._publisher.write(urls.badge_url(name, "json"), badge.endpoint())

    def _write_feed(self) -> None:
        runs = [run for series in self._series for run in series.runs]
        runs.sort(key=lambda run: (run.header.started, run.header.id))
        with_news = ((run, news_of(run.diff)) for run in reversed(runs))
        entries = list(
            islice(((r, n) for r, n in with_news if n.alarming or n.fixed), _FEED_ENTRIES)
        )
        self._page(
            FEED,
            "feed.xml",
            entries=entries,
            updated=runs[-1].header.started if runs else datetime.fromtimestamp(0, UTC),
            oldest=runs[0].header.id if runs else "",
            urn=_urn,
        )


def _rendered(jinja: Environment, template: str, **values: object) -> Iterator[bytes]:
    """Piece by piece, since a page may list every case."""
    return map(str.encode, jinja.get_template(template).generate(values))


def _urn(name: str) -> str:
    return UUID(bytes=hashlib.sha256(f"zoo-runner:{name}".encode()).digest()[:16], version=4).urn
