"""Answers questions from history alone, with the data that the site's pages are made from."""

from collections.abc import Collection
from datetime import UTC, datetime
from difflib import get_close_matches

from report.errors import ReportError
from report.history.index import without_collecting
from report.history.store import History
from report.views.case_page import CaseSection, case_sections
from report.views.folding import fold_series
from report.views.overview import Overview, overviews
from report.views.series import Series
from zoo_checker.config.patterns import last_part
from zoo_checker.results import CaseId

_MOST_NAMES = 5


def series_in(history: History, name: str | None) -> list[Series]:
    """Folds the series of that name, or with None all of them."""
    if not history.series():
        raise ReportError(f"{history.folder} holds no runs; -q names another history folder")
    with without_collecting():
        folded = [fold_series(n, history, runs) for n, runs in history.chosen_series(name).items()]
    return [series for series in folded if series.runs]


def status(history: History, name: str | None) -> list[Overview]:
    """Returns what each configuration's newest build broke or fixed."""
    return overviews(series_in(history, name), datetime.now(UTC))


def show(history: History, name: str | None, typed: str) -> list[CaseSection]:
    """Returns what each configuration knows of one case, the worst news first."""
    all_series = series_in(history, name)
    known = {case for series in all_series for case in series.tracks}
    cases = cases_called(typed, known)
    if cases[1:]:
        some = ", ".join(cases[:_MOST_NAMES])
        raise ReportError(f"{typed!r} stands for {len(cases)} cases ({some}); name one")
    if not cases:
        names = sorted(known if "/" in typed else set(map(last_part, known)))
        close = get_close_matches(typed, names, _MOST_NAMES) or [n for n in names if typed in n]
        hint = f". Close matches: {', '.join(close[:_MOST_NAMES])}" if close else ""
        raise ReportError(f"{name or history.folder} has no case called {typed!r}{hint}")
    return case_sections(cases[0], all_series, history)


def cases_called(typed: str, known: Collection[CaseId]) -> list[CaseId]:
    """Returns the case with that id, or else those whose ids end in it."""
    return [typed] if typed in known else sorted(c for c in known if last_part(c) == typed)
