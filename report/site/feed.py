"""Chooses the feed's entries, so that no old news ever comes as new."""

import hashlib
from collections.abc import Container, Iterator, Sequence
from itertools import islice, takewhile
from uuid import UUID

from report.analysis.changes import Kind
from report.views.series import RunView, Series

# For each series, or pruning one would let the old entries of another back in.
_ENTRIES = 50


def has_news(run: RunView) -> bool:
    kinds = (Kind.REGRESSED, Kind.FIXED)
    return bool(run.diff.broken) or any(c.kind in kinds or c.worse for c in run.diff.changes)


def feed_entries(
    all_series: Sequence[Series], with_news: Sequence[Sequence[bool]], after_gaps: Container[str]
) -> list[RunView]:
    """Returns the runs with news, the newest first. `with_news` is by series and run."""
    runs = [
        series.runs[position]
        for series, flags in zip(all_series, with_news, strict=True)
        for position in islice(filter(flags.__getitem__, _since_gap(series, after_gaps)), _ENTRIES)
    ]
    return sorted(runs, key=lambda run: (run.header.started, run.header.id), reverse=True)


def _since_gap(series: Series, after_gaps: Container[str]) -> Iterator[int]:
    newest_first = reversed(range(len(series.headers)))
    return takewhile(lambda position: series.headers[position].id not in after_gaps, newest_first)


def urn(name: str) -> str:
    return UUID(bytes=hashlib.sha256(f"zoo-runner:{name}".encode()).digest()[:16], version=4).urn
