"""Folds a series' runs into its standing, going on from the latest one that the index has."""

from typing import TYPE_CHECKING

from report.analysis.ordering import last_insertion
from report.analysis.standing import Standing, advance
from report.history.checkpoints import Checkpoints, chain_of
from report.history.index import without_collecting

if TYPE_CHECKING:
    from report.history.store import History, StoredRun

_KIND = "standing"
# The index keeps the standings after the newest runs, after every so many of the older ones,
# and around the last run that was put in between.
_NEWEST, _EVERY = 4, 32


def standing_of(history: "History", runs: list["StoredRun"]) -> Standing:
    saved = checkpoints_of(history, _KIND, runs)
    done, found = saved.latest() if saved else (0, None)
    standing: Standing = {} if found is None else found
    with without_collecting():
        for count in range(done + 1, len(runs) + 1):
            for run in history.load([runs[count - 1]]):
                standing = advance(standing, run)
            if count % _EVERY == 0 or count == len(runs):
                save_standing(history, runs[:count], standing)
    return standing


def save_standing(history: "History", runs: list["StoredRun"], standing: Standing) -> None:
    """Gives the index the standing after these runs, and drops those that it needs no more."""
    saved = checkpoints_of(history, _KIND, runs)
    if saved and are_sound(history, runs):
        saved.save(standing)
        series = history.series().get(runs[0].header.config.name, [])
        if of_all := checkpoints_of(history, _KIND, series):
            count, inserted = len(series), last_insertion([stored.header for stored in series])
            newest, older = range(count, count - _NEWEST, -1), range(0, count, _EVERY)
            of_all.keep_only([*newest, *older, inserted - 1, inserted])


def checkpoints_of(history: "History", kind: str, runs: list["StoredRun"]) -> Checkpoints | None:
    """Returns the index's states of one kind for these runs of a series, if it can have any."""
    digests = [stored.digest for stored in runs]
    if not (history.index and digests and all(digests)):
        return None
    return Checkpoints(history.index, kind, runs[0].header.config.name, chain_of(digests))


def are_sound(history: "History", runs: list["StoredRun"]) -> bool:
    """Whether all could be read. Only then is a state saved, as its users will not read them."""
    return not history.problems or not any(stored.path in history.problems for stored in runs)
