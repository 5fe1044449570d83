"""Trend charts. They plot standings, so a run of a few cases makes no dip."""

import html
import json
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from report.views.series import Series
from report.wording import COMPILED_NOT_RUN
from zoo_checker.results import Stage, Status

Figure = dict[str, Any]

# Colours are names from the style sheet; the page's script resolves them for light or dark.
_STATUS_STYLES = {
    Status.PASSED: ("pass", "circle"),
    Status.FAILED: ("fail", "x"),
    Status.SKIPPED: ("muted", "square-open"),
}
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "star")
_MAX_MARKED_RUNS = 60


def load_validators() -> None:
    """plotly does so for its first figure, which then takes as long as all the others."""
    go.Figure([_nth_line(0, "", pd.Series([0]))], {"template": "none"}).to_json()


def trend_figures(series: Series) -> dict[str, Figure]:
    """x is a run's position in the series: several runs may share one compiler date."""
    rows = [
        (position, source, status.value, stage.value if stage else "", count)
        for position, run in enumerate(series.runs)
        for (source, status, stage), count in run.tally.items()
    ]
    frame = pd.DataFrame(rows, columns=["run", "source", "status", "stage", "cases"])
    runs = pd.RangeIndex(len(series.runs))

    def per_run(status: list[Status], column: str) -> pd.DataFrame:
        chosen = frame[frame["status"].isin([item.value for item in status])]
        totals = chosen.groupby(["run", column])["cases"].sum().unstack(fill_value=0)
        return pd.DataFrame(totals).reindex(runs, fill_value=0)

    statuses = per_run(list(_STATUS_STYLES), "status")
    judged = per_run([Status.PASSED, Status.FAILED], "source")
    passed = per_run([Status.PASSED], "source").reindex(columns=judged.columns, fill_value=0)
    rates = (100 * passed / judged.where(judged > 0)).round(1)
    stages = per_run([Status.FAILED], "stage")

    names = {Status.PASSED: COMPILED_NOT_RUN} if series.latest.header.compile_only else {}
    status_lines = [
        _line(names.get(status, status.value), statuses[status.value], *style)
        for status, style in _STATUS_STYLES.items()
        if status.value in statuses
    ]
    rate_lines = [_nth_line(n, str(source), rates[source]) for n, source in enumerate(rates)]
    stage_lines = [
        _nth_line(n, stage.value, stages[stage.value])
        for n, stage in enumerate(list(Stage)[1:])
        if stage.value in stages
    ]
    return {
        "status": _figure(series, status_lines, {"rangemode": "tozero"}),
        "rate": _figure(series, rate_lines, {"range": [-4, 104], "ticksuffix": "%"}),
        "stage": _figure(series, stage_lines, {"rangemode": "tozero"}),
    }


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
