"""Tells which files of a site need not be made again, since nothing that they show has changed.

A file's key holds all that it depends on. Whoever makes a page show more must add it to the key:
tests/reporting/test_index.py compares updated sites with fresh ones.
"""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from pathlib import Path

from report.history.index import Index, Item, fingerprint
from report.history.run_files import Stamp, stamp_of
from report.views.case_page import CaseSection
from report.views.operators import Operator
from report.views.series import Series
from report.wording import target_name
from zoo_checker.results import CaseId, TextId


class PageCache:
    def __init__(self, index: Index | None, site: Path, on_every_page: object) -> None:
        self._index, self._site, self._on_every_page = index, site, on_every_page
        self._name = f"pages-{fingerprint(str(site.resolve()))}"
        self._earlier: dict[str, tuple[str, Stamp]] = (index and index.get(self._name)) or {}
        self._keys: dict[str, str] = {}
        self._fragments: list[Item] = []

    def is_current(self, name: str, key: object) -> bool:
        """Whether the site's file was made for this key, and has not been touched since."""
        self._keys[name] = fingerprint(self._on_every_page, key)
        stamp = stamp_of(f"{self._site}/{name}")
        return bool(stamp) and self._earlier.get(name) == (self._keys[name], stamp)

    def fragment(self, name: str, key: object, make: Callable[[], str]) -> str:
        """Returns a piece of a page, which `make` is asked for only if its key has changed."""
        name, version = f"fragment {name}", fingerprint(key)
        if not self._index:
            return make()
        if (text := self._index.get(name, version)) is None:
            self._fragments.append((name, version, text := make()))
        return str(text)

    def save(self) -> None:
        """Notes the files as they are once they have been published."""
        if self._index:
            self._index.put_all(self._fragments)
            files = {n: (key, stamp_of(f"{self._site}/{n}")) for n, key in self._keys.items()}
            if files != self._earlier:
                self._index.put(self._name, files)


def case_key(
    case: CaseId,
    all_series: Sequence[Series],
    texts: Mapping[TextId, Stamp],
    operators: Container[str],
) -> object:
    parts = []
    for series in (series for series in all_series if case in series.briefs):
        brief = series.briefs[case]
        parts.append(
            (
                _last_change(case, series),
                target_name(series.latest.header),
                brief.source_arguments,
                series.steps_by_case.get(case),
                list(map(series.forms.words_for, brief.rejected)),
                [texts[name] for name in brief.texts],
                [name in operators for name in brief.operators],
            )
        )
    return parts


def earlier_periods_key(case: CaseId, part: CaseSection, logs: Container[TextId]) -> object:
    """For a timeline without its newest period, the only one that a usual night changes."""
    series, regression = part.series, part.regression
    return (
        series.chain and series.chain[part.timeline[0].stretch.first],
        regression and (regression.last_good.id, regression.first_bad.id),
        [log in logs for log in series.briefs[case].logs],
    )


def run_key(
    series: Series, position: int, shown_logs: Iterable[TextId], logs: Container[TextId]
) -> object:
    return series.chain[position : position + 2], [log in logs for log in shown_logs]


def run_list_key(series: Series, positions: range) -> object:
    return series.chain[positions[-1]], target_name(series.latest.header)


def operator_key(operator: Operator, all_series: Sequence[Series]) -> object:
    cases = (*operator.own, *operator.combined, *operator.models)
    return operator, [
        (
            series.name,
            target_name(series.latest.header),
            [_last_change(case, series) for case in cases if case in series.briefs],
            [series.is_from_older_build(e) for e in map(series.standing.get, cases) if e],
        )
        for series in all_series
    ]


def _last_change(case: CaseId, series: Series) -> str:
    """Names history up to the last run that had a result for the case, or dropped it."""
    return series.chain[series.briefs[case].last]
