"""Chooses the feed's entries, so that no old news ever comes as new."""

import hashlib
from collections.abc import Container, Iterator, Sequence
from itertools import islice, takewhile
from uuid import UUID

from report.analysis.changes import Kind
from report.views.series import RunView, Series

# For each series, or pruning one would let the old entries of another back in.
_ENTRIES = 50


def feed_entries(all_series: Sequence[Series], after_gaps: Container[str]) -> list[RunView]:
    """Returns the runs with news, the newest first."""
    runs = [
        run for series in all_series for run in islice(_with_news(series, after_gaps), _ENTRIES)
    ]
    return sorted(runs, key=lambda run: (run.header.started, run.header.id), reverse=True)


def _with_news(series: Series, after_gaps: Container[str]) -> Iterator[RunView]:
    for run in takewhile(lambda run: run.header.id not in after_gaps, reversed(series.runs)):
        changes = run.diff.changes
        if run.diff.broken or any(
            c.kind in (Kind.REGRESSED, Kind.FIXED) or c.worse for c in changes
        ):
            yield run


def urn(name: str) -> str:
    return UUID(bytes=hashlib.sha256(f"zoo-runner:{name}".encode()).digest()[:16], version=4).urn
