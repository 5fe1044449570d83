"""Trend charts. They plot standings, so a run of a few cases makes no dip.

A chart is plain data for plotly.js, since loading plotly's classes would cost every run a second.
"""

import html
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct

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


class Point(Struct, frozen=True, gc=False):
    """What the charts show of one run's standing."""

    counts: dict[str, int]
    # By source.
    rates: dict[str, float]
    # Failures by stage.
    stages: dict[str, int]
    suite_change: str | None


def point_of(run: RunView) -> Point:
    return Point(vars(run.standing), _rates(run), _failures_by_stage(run), run.suite_change)


def trend_figures(series: Series, points: Sequence[Point] = ()) -> dict[str, Figure]:
    """x is a run's position in the series: several runs may share one compiler date."""
    points = points or list(map(point_of, series.runs))
    rates, stages = [point.rates for point in points], [point.stages for point in points]
    changes = {n: point.suite_change for n, point in enumerate(points) if point.suite_change}
    status_lines = [
        _line(COMPILED_NOT_RUN if name == "compiled" else name, values, *style)
        for name, style in _STATUS_STYLES.items()
        if any(values := [point.counts[name] for point in points])
    ]
    rate_lines = [
        _nth_line(n, source, [row.get(source) for row in rates])
        for n, source in enumerate(sorted(set().union(*rates)))
    ]
    stage_lines = [
        _nth_line(n, stage.value, values)
        for n, stage in enumerate(list(Stage)[1:])
        if any(values := [row.get(stage, 0) for row in stages])
    ]
    means = mean_rows(series)
    return {
        "status": _figure(changes, status_lines, {"rangemode": "tozero"}),
        "rate": _figure(changes, rate_lines, {"range": [-4, 104], "ticksuffix": "%"}),
        "stage": _figure(changes, stage_lines, {"rangemode": "tozero"}),
        "times": _means(changes, [row for row in means if row.figure.is_noisy]),
        "exact": _means(changes, [row for row in means if not row.figure.is_noisy]),
    }


def _means(changes: dict[int, str], rows: list[MeanRow]) -> Figure:
    # In JSON, NaN becomes null, and so a gap.
    lines = [
        _nth_line(n, row.figure.title, np.round(row.ratios, 4).tolist())
        for n, row in enumerate(rows)
    ]
    # So that a flat line does not blow up its last digit.
    least_span = {"include": [0.95, 1.05]}
    return _figure(changes, lines, {"ticksuffix": "×", "autorangeoptions": least_span})


def _rates(run: RunView) -> dict[str, float]:
    by_source, compile_only = run.standing_by_source.items(), run.header.compile_only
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


def _figure(changes: dict[int, str], lines: list[Line], y_axis: dict[str, Any]) -> Figure:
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
