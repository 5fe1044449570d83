"""Trend charts. They plot standings, so a run of a few cases makes no dip.

A chart is plain data for plotly.js, since loading plotly's classes would cost every run a second.
"""

import html
from collections import Counter
from collections.abc import Sequence
from math import isnan
from typing import Any

from report.analysis.counts import Counts
from report.views.performance import MeanRow, mean_rows
from report.views.series import RunView, Series
from report.wording import COMPILED_NOT_RUN
from zoo_checker.results import Stage, Status

Figure = dict[str, Any]
Line = dict[str, Any]
Values = Sequence[float | None]

# Colours are names from the style sheet; the page's script resolves them for light or dark.
_STATUS_STYLES = {
    "passed": ("pass", "circle"),
    "compiled": ("link", "circle-open"),
    "failed": ("fail", "x"),
    "skipped": ("muted", "square-open"),
}
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "star")
_MAX_MARKED_RUNS = 60


def trend_figures(series: Series) -> dict[str, Figure]:
    """x is a run's position in the series: several runs may share one compiler date."""
    compile_only = series.latest.header.compile_only
    counts = [vars(run.standing) for run in series.runs]
    rates = [_rates(run, compile_only) for run in series.runs]
    stages = [_failures_by_stage(run) for run in series.runs]
    status_lines = [
        _line(COMPILED_NOT_RUN if name == "compiled" else name, values, *style)
        for name, style in _STATUS_STYLES.items()
        if any(values := [row[name] for row in counts])
    ]
    rate_lines = [
        _nth_line(n, source, [row.get(source) for row in rates])
        for n, source in enumerate(sorted(set().union(*rates)))
    ]
    stage_lines = [
        _nth_line(n, stage.value, [row.get(stage.value, 0) for row in stages])
        for n, stage in enumerate(list(Stage)[1:])
        if any(stage.value in row for row in stages)
    ]
    means = mean_rows(series)
    return {
        "status": _figure(series, status_lines, {"rangemode": "tozero"}),
        "rate": _figure(series, rate_lines, {"range": [-4, 104], "ticksuffix": "%"}),
        "stage": _figure(series, stage_lines, {"rangemode": "tozero"}),
        "times": _means(series, [row for row in means if row.figure.is_noisy]),
        "exact": _means(series, [row for row in means if not row.figure.is_noisy]),
    }


def _means(series: Series, rows: list[MeanRow]) -> Figure:
    lines = [
        _nth_line(n, row.figure.title, [None if isnan(r) else round(r, 4) for r in row.ratios])
        for n, row in enumerate(rows)
    ]
    # So that a flat line does not blow up its last digit.
    least_span = {"include": [0.95, 1.05]}
    return _figure(series, lines, {"ticksuffix": "×", "autorangeoptions": least_span})


def _rates(run: RunView, compile_only: bool) -> dict[str, float]:
    by_source = run.standing_by_source.items()
    shares = ((name, *Counts(**n).share(compile_only=compile_only)) for name, n in by_source)
    return {source: round(100 * good / judged, 1) for source, good, judged in shares if judged}


def _failures_by_stage(run: RunView) -> dict[str, int]:
    found: Counter[str] = Counter()
    for (_, status, stage), count in run.tally.items():
        if status is Status.FAILED and stage:
            found[stage.value] += count
    return dict(found)


def _nth_line(position: int, name: str, values: Values) -> Line:
    position %= len(_SYMBOLS)
    return _line(name, values, f"series-{position}", _SYMBOLS[position])


def _line(name: str, values: Values, colour: str, symbol: str) -> Line:
    return {
        "type": "scatter",
        # Plotly reads labels as HTML.
        "name": html.escape(name, quote=False),
        "x": list(range(len(values))),
        "y": values,
        "mode": "lines+markers" if len(values) <= _MAX_MARKED_RUNS else "lines",
        "marker": {"symbol": symbol, "size": 7},
        "meta": {"colour": colour},
    }


def _figure(series: Series, lines: list[Line], y_axis: dict[str, Any]) -> Figure:
    changes = {n: words for n, run in enumerate(series.runs) if (words := run.suite_change)}
    marks = {
        "type": "scatter",
        "name": "suite changed",
        "x": list(changes),
        "y": [1] * len(changes),
        "yaxis": "y2",
        "text": list(changes.values()),
        "hovertemplate": "suite changed: %{text}<extra></extra>",
        "mode": "markers",
        "marker": {"symbol": "triangle-down", "size": 10},
        "meta": {"colour": "warn"},
    }
    layout = {
        "yaxis": y_axis,
        "yaxis2": {"overlaying": "y", "range": [0, 1.03], "visible": False, "fixedrange": True},
    }
    return {"data": [*lines, marks] if changes else lines, "layout": layout}


# A released name.
def load_validators() -> None:
    """Does nothing, as there is nothing to load."""
