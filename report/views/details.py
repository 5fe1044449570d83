"""The parts of a folded series that grow with history: each case's track and each run's view.

They wait in the index until a page asks for them, so a command pays only for those that it changes
or shows. Each is stored with the name of history up to its last change, and so is never stale.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from report.history.checkpoints import Checkpoints
from report.history.index import Item
from report.views.briefs import Brief, brief_of
from report.views.series import RunView
from report.views.tracks import Track
from zoo_checker.results import CaseId

# With all its measurements, a track takes about 10 kB.
MOST_TRACKS_IN_MEMORY = 5000
_TRACKS_WRITTEN_AT_ONCE = 500


class Lost(Exception):
    """The index no longer has a detail, which only folding the series again can bring back."""


class Details:
    def __init__(
        self, saved: Checkpoints | None, briefs: dict[CaseId, Brief], *, in_memory: bool
    ) -> None:
        """With `in_memory`, no track leaves memory, and so none can be lost."""
        self._in_memory = in_memory
        self.briefs = briefs
        # Whether what has been folded may go into the index.
        self.may_write = saved is not None
        self._saved = saved
        self._tracks: dict[CaseId, Track] = {}
        self._new_runs: dict[int, RunView] = {}
        self._read_runs: dict[int, RunView] = {}

    def run(self, position: int) -> RunView:
        if not (view := self._new_runs.get(position) or self._read_runs.get(position)):
            view = self._read_runs[position] = self._read(position, f"run {position}")
        return view

    def add_run(self, position: int, view: RunView) -> None:
        self._new_runs[position] = view

    def track(self, case: CaseId) -> Track:
        if track := self._tracks.get(case):
            return track
        found: Track = self._read(self.briefs[case].last, f"case {case}", f"copy {case}")
        return found

    def track_to_change(self, case: CaseId) -> Track:
        """It must be changed before the next one is asked for."""
        if not (track := self._tracks.get(case)):
            if (
                len(self._tracks) >= MOST_TRACKS_IN_MEMORY
                and self.may_write
                and not self._in_memory
            ):
                self._make_room()
            track = self._tracks[case] = self.track(case) if case in self.briefs else Track()
        return track

    def finish(self) -> None:
        """Brings the briefs up to date."""
        self.briefs.update((case, brief_of(track)) for case, track in self._tracks.items())

    def changed(self) -> list[Item]:
        runs = (self._item(f"run {n}", n, view) for n, view in self._new_runs.items())
        return [*runs, *map(self._track_item, self._tracks.items())]

    def copies(self) -> Iterator[Item]:
        """Every track as it is now, under a name that later runs do not write over."""
        for case, brief in self.briefs.items():
            yield self._item(f"copy {case}", brief.last, self.track(case))

    def forget_all(self) -> None:
        """Clears the index of an earlier fold's details, of which some may never be replaced."""
        if self._saved:
            self._saved.index.discard(self._saved.index.names(f"{self._saved.prefix} "))

    def forget_runs_from(self, position: int) -> None:
        """After a prune, no later run writes over the last views."""
        assert self._saved
        index, start = self._saved.index, f"{self._saved.prefix} run "
        if index.names(f"{start}{position}"):
            index.discard(n for n in index.names(start) if int(n.removeprefix(start)) >= position)

    def _make_room(self) -> None:
        """The newest go: runs take their cases in one order, so the oldest are needed soonest."""
        assert self._saved
        going = [
            self._tracks.popitem() for _ in range(min(len(self._tracks), _TRACKS_WRITTEN_AT_ONCE))
        ]
        self.briefs.update((case, brief_of(track)) for case, track in going)
        self._saved.index.put_all(map(self._track_item, going))

    def _track_item(self, pair: tuple[CaseId, Track]) -> Item:
        case, track = pair
        return self._item(f"case {case}", self.briefs[case].last, track)

    def _item(self, name: str, position: int, value: object) -> Item:
        assert self._saved
        return f"{self._saved.prefix} {name}", self._saved.chain[position], value

    def _read(self, position: int, *names: str) -> Any:
        """Returns the first of these that is as of that run."""
        assert self._saved
        for name in names:
            if (found := self._saved.index.get(*self._item(name, position, None)[:2])) is not None:
                return found
        raise Lost(names[0])


class Tracks(Mapping[CaseId, Track]):
    def __init__(self, briefs: Mapping[CaseId, Brief], read: Callable[[CaseId], Track]) -> None:
        self._briefs, self._read = briefs, read

    def __getitem__(self, case: CaseId) -> Track:
        track = self._read(case)
        # They can change in a run that has no result for the case.
        track.source_arguments = self._briefs[case].source_arguments
        return track

    def __contains__(self, case: object) -> bool:
        return case in self._briefs

    def __iter__(self) -> Iterator[CaseId]:
        return iter(self._briefs)

    def __len__(self) -> int:
        return len(self._briefs)
