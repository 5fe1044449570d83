"""Finds a run whose date puts it after runs that were made later, whose news it then hides."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from zoo_checker.results import RunHeader

# Clocks and time zones differ by less.
_SLACK = timedelta(days=1)


def misplaced_run(runs: Sequence[RunHeader], now: datetime | None = None) -> str | None:
    """Says what is wrong with the last of a series' runs, if anything, and how to mend it.

    Without `now`, a run whose own clock was ahead cannot be told.
    """
    if len(runs) < 2:
        return None
    last, date = runs[-1], runs[-1].toolchain.date
    if (date and date - last.started > _SLACK) or (now and last.order[0] - now > _SLACK):
        why = f"is dated {last.order[0]:%Y-%m-%d}, which was in the future"
    elif date is None and any(run.started > last.started for run in runs):
        why = "is of a build without a date"
    else:
        return None
    return (
        f"Run {last.id} {why}, so it counts as the newest and hides the news of later runs. "
        f"`zoo-runner prune --run {last.id}` removes it; give such builds a --name of their own."
    )
