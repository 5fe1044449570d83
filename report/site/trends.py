"""Trend charts. They plot standings, so a run of a few cases makes no dip."""

import html
import json
from collections import Counter
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from report.analysis.counts import Counts
from report.views.performance import MeanRow, mean_rows
from report.views.series import RunView, Series
from report.wording import COMPILED_NOT_RUN
from zoo_checker.results import Stage, Status

Figure = dict[str, Any]

# Colours are names from the style sheet; the page's script resolves them for light or dark.
_STATUS_STYLES = {
    "passed": ("pass", "circle"),
    "compiled": ("link", "circle-open"),
    "failed": ("fail", "x"),
    "skipped": ("muted", "square-open"),
}
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "star")
_MAX_MARKED_RUNS = 60


def load_validators() -> None:
    """plotly does so for its first figure, which then takes as long as all the others."""
    go.Figure([_nth_line(0, "", pd.Series([0]))], {"template": "none"}).to_json()


def trend_figures(series: Series) -> dict[str, Figure]:
    """x is a run's position in the series: several runs may share one compiler date."""
    compile_only = series.latest.header.compile_only
    counts = pd.DataFrame([vars(run.standing) for run in series.runs])
    rates = pd.DataFrame([_rates(run, compile_only) for run in series.runs]).sort_index(axis=1)
    stages = pd.DataFrame([_failures_by_stage(run) for run in series.runs]).fillna(0).astype(int)
    status_lines = [
        _line(COMPILED_NOT_RUN if name == "compiled" else name, counts[name], *style)
        for name, style in _STATUS_STYLES.items()
        if counts[name].any()
    ]
    rate_lines = [_nth_line(n, str(source), rates[source]) for n, source in enumerate(rates)]
    stage_lines = [
        _nth_line(n, stage.value, stages[stage.value])
        for n, stage in enumerate(list(Stage)[1:])
        if stage.value in stages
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
        _nth_line(n, row.figure.title, pd.Series(row.ratios).round(4)) for n, row in enumerate(rows)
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


def _nth_line(position: int, name: str, values: "pd.Series[Any]") -> go.Scatter:
    position %= len(_SYMBOLS)
    return _line(name, values, f"series-{position}", _SYMBOLS[position])


def _line(name: str, values: "pd.Series[Any]", colour: str, symbol: str) -> go.Scatter:
    return go.Scatter(
        # Plotly reads labels as HTML.
        name=html.escape(name, quote=False),
        x=values.index.tolist(),
        y=[None if pd.isna(value) else value for value in values.tolist()],
        mode="lines+markers" if len(values) <= _MAX_MARKED_RUNS else "lines",
        marker={"symbol": symbol, "size": 7},
        meta={"colour": colour},
    )


def _figure(series: Series, lines: list[go.Scatter], y_axis: dict[str, Any]) -> Figure:
    changes = {n: run.suite_change for n, run in enumerate(series.runs) if run.suite_change}
    if changes:
        marks = go.Scatter(
            name="suite changed",
            x=list(changes),
            y=[1] * len(changes),
            yaxis="y2",
            text=list(changes.values()),
            hovertemplate="suite changed: %{text}<extra></extra>",
            mode="markers",
            marker={"symbol": "triangle-down", "size": 10},
            meta={"colour": "warn"},
        )
        lines = [*lines, marks]
    layout = {
        "template": "none",
        "yaxis": y_axis,
        "yaxis2": {"overlaying": "y", "range": [0, 1.03], "visible": False, "fixedrange": True},
    }
    figure: Figure = json.loads(go.Figure(lines, layout).to_json())
    del figure["layout"]["template"]
    return figure
