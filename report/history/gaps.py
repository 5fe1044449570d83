"""What a prune notes beside the files that it removes, so that the feed can stay as it was."""

from collections.abc import Iterable, Iterator
from datetime import UTC

from report.history.store import History, StoredRun

_FIRST, _GAP = "first ", "gap before "


def first_run_id(history: History) -> str:
    """Returns the id of the first run that history has ever held."""
    remarks = [*history.pruning_remarks(), *first_run_remark(history)]
    first = min((remark for remark in remarks if remark.startswith(_FIRST)), default="")
    return first.removeprefix(_FIRST).partition(" ")[2]


def first_run_remark(history: History) -> list[str]:
    headers = [stored.header for runs in history.series().values() for stored in runs]
    first = sorted(headers, key=lambda run: (run.started, run.id))[:1]
    return [f"{_FIRST}{run.started.astimezone(UTC):%Y%m%dT%H%M%S.%f} {run.id}" for run in first]


def gap_remarks(runs: list[StoredRun], kept: Iterable[int]) -> Iterator[str]:
    """Names the newest run of a series that stays while the one before it goes."""
    staying = set(kept)
    if after_gaps := [position for position in staying if position and position - 1 not in staying]:
        yield f"{_GAP}{runs[max(after_gaps)].header.id}"


def runs_after_gaps(history: History) -> set[str]:
    """Returns the ids of runs whose diffs take in the news of pruned ones."""
    return {r.removeprefix(_GAP) for r in history.pruning_remarks() if r.startswith(_GAP)}
