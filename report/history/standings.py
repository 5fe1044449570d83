"""Folds a series' runs into its standing, going on from the latest one that the index has."""

from typing import TYPE_CHECKING

from report.analysis.standing import (
    Standing,
    StandingOnDisk,
    advance,
    departed_from,
    standing_after,
)
from report.history.checkpoints import Checkpoints
from report.history.index import without_collecting
from report.history.parts import Part, parts_of_series

if TYPE_CHECKING:
    from report.history.store import History, StoredRun

_KIND = "standing"
# The index keeps the standings after the newest runs, and after every so many of the older ones.
_NEWEST, _EVERY = 4, 32


def standing_of(history: "History", runs: list["StoredRun"]) -> Standing:
    parts = parts_of_series([stored.size for stored in runs])
    with without_collecting():
        return _in_parts(history, runs, parts) if parts[1:] else _whole(history, runs)


def save_standing(history: "History", runs: list["StoredRun"], standing: Standing) -> None:
    """Gives the index the standing after these runs, and drops those that it needs no more."""
    saved = checkpoints_of(history, _KIND, runs)
    if saved and are_sound(history, runs):
        saved.save(len(runs), standing)
        series = history.series().get(runs[0].header.config.name, [])
        if of_all := checkpoints_of(history, _KIND, series):
            count = len(series)
            of_all.keep_only([*range(count, count - _NEWEST, -1), *range(0, count, _EVERY)])


def checkpoints_of(history: "History", kind: str, runs: list["StoredRun"]) -> Checkpoints | None:
    """Returns the index's states of one kind for these runs of a series, if it can have any."""
    digests = [stored.digest for stored in runs]
    if not (history.index and digests and all(digests)):
        return None
    return Checkpoints(history.index, kind, runs[0].header.config.name, digests)


def are_sound(history: "History", runs: list["StoredRun"]) -> bool:
    """Whether all could be read. Only then is a state saved, as its users will not read them."""
    return not history.problems or not any(stored.path in history.problems for stored in runs)


def _whole(history: "History", runs: list["StoredRun"]) -> Standing:
    saved = checkpoints_of(history, _KIND, runs)
    done, found = saved.latest(len(runs)) if saved else (0, None)
    standing: Standing = {} if found is None else found
    for count in range(done + 1, len(runs) + 1):
        for run in history.load([runs[count - 1]]):
            standing = advance(standing, run)
        if count % _EVERY == 0 or count == len(runs):
            save_standing(history, runs[:count], standing)
    return standing


def _in_parts(history: "History", runs: list["StoredRun"], parts: list[Part]) -> Standing:
    standing = StandingOnDisk()
    for part in parts:
        standing.update(folded := standing_after(history.load(runs, part)))
        standing.departed = {**standing.departed, **departed_from(folded)}
    return standing
