"""Finds runs that are not in the order in which they were made."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from zoo_checker.results import RunHeader

# Clocks and time zones differ by less.
_SLACK = timedelta(days=1)


def misplaced_run(runs: Sequence[RunHeader], now: datetime) -> str | None:
    """Says what is wrong with the last of a series' runs, if anything, and how to mend it."""
    if len(runs) < 2:
        return None
    last, date = runs[-1], runs[-1].toolchain.date
    if (date and date - last.started > _SLACK) or last.order[0] - now > _SLACK:
        why = f"is dated {last.order[0]:%Y-%m-%d}, which was in the future"
    elif date is None and _are_mostly_dated(runs) and any(r.started > last.started for r in runs):
        why = "is of a build without a date"
    else:
        return None
    return (
        f"Run {last.id} {why}, so it counts as the newest. If it is not, it hides the news of "
        f"later runs: `zoo-runner prune --run {last.id}` removes it. "
        "Give such builds a --name of their own."
    )


def last_insertion(runs: Sequence[RunHeader]) -> int:
    """Returns how many runs there are up to the last one that was put in before others, or 0.

    The next is likely to land there too, as when a release of IREE is used beside nightlies.
    """
    found, earliest = [], datetime.max.replace(tzinfo=UTC)
    for count in range(len(runs), 0, -1):
        if (started := runs[count - 1].started) > earliest:
            found.append((started, count))
        else:
            earliest = started
    return max(found)[1] if found else 0


def _are_mostly_dated(runs: Sequence[RunHeader]) -> bool:
    return 2 * sum(run.toolchain.date is not None for run in runs) > len(runs)
