"""How much of a source that is checked in turns has a verdict, and how old the verdicts are."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from report.views.series import Series
from zoo_checker.results import Status

# Each age's heading, by the most days that it covers.
_AGES = {0: "Under a day", 7: "1 to 7 days", 30: "8 to 30 days"}
_OLDER, _ONLY_ERRORS, _NEVER = "Older", "Only errors", "Not checked yet"


@dataclass(frozen=True)
class Coverage:
    # Skipped cases are left out of every count.
    cases: int
    judged: int
    # The number of cases under each heading.
    rows: list[tuple[str, int]]
    oldest: datetime | None


def coverage(series: Series, now: datetime) -> Coverage | None:
    """None unless the series has rotated. Ages are by when cases ran, counted back from `now`."""
    if not series.rotated:
        return None
    headings = [*_AGES.values(), _OLDER]
    counts: Counter[str] = Counter()
    checked = []
    for case in {case for listing in series.rotated.values() for case in listing}:
        entry = series.standing.get(case)
        if entry is None:
            counts[_ONLY_ERRORS if case in series.tracks else _NEVER] += 1
        elif entry.result.status is not Status.SKIPPED and entry.verdict_run:
            checked.append(entry.verdict_run.started)
            counts[
                headings[bisect_left(list(_AGES), round((now - checked[-1]) / timedelta(days=1)))]
            ] += 1
    rows = [(name, counts[name]) for name in (*headings, _ONLY_ERRORS, _NEVER) if counts[name]]
    return Coverage(counts.total(), len(checked), rows, min(checked, default=None))
