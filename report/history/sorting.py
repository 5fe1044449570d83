"""Which runs count, and where they sort. Decided on reading, as a clone may lack some runs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from operator import attrgetter

from zoo_checker.results import RunHeader, text_id

_FIRST_CHECKED = "build "
_MOMENT = "%Y%m%dT%H%M%S.%f%z"

Remarks = Callable[[], Iterable[str]]


def superseded_ids(runs: Sequence[RunHeader]) -> set[str]:
    """Also of a merge of some shards, if another clone has merged these and more."""
    merges_of = defaultdict(list)
    for run in runs:
        for shard in run.merged_from.values():
            merges_of[shard].append(run)
    return {earlier for run in runs for earlier in run.supersedes} | {
        part.id
        for merges in merges_of.values()
        for part in merges
        if any(is_part_of(part, whole) for whole in merges)
    }


def is_part_of(part: RunHeader, whole: RunHeader) -> bool:
    return bool(part.merged_from) and part.merged_from.items() < whole.merged_from.items()


def starts_beside_builds(runs: Sequence[RunHeader], remarks: Remarks) -> dict[str, datetime]:
    """Returns by id what a series' runs must sort as, where that is not what their files say.

    Where dates cannot tell builds apart, they sort as they were first checked. Else checking the
    last good build again would make it the newest, and its passes fixes.
    """
    pruned = _first_checked(remarks()) if _has_ties(runs) else {}
    starts: dict[object, datetime] = {}
    moved = {}
    for run in sorted(runs, key=attrgetter("order")):
        build = run.toolchain.identity, run.toolchain.date
        noted = pruned.get(_build_key(run)) if pruned else None
        if run.sorts_as is None:
            # By an older Zoo Runner. It keeps its place, and newer runs join the last such run.
            starts[build] = max(run.started, noted or run.started)
            continue
        starts[build] = min(run.sorts_as, starts.get(build) or noted or run.sorts_as)
        if starts[build] != run.sorts_as:
            moved[run.id] = starts[build]
    return moved


def build_remarks(runs: Sequence[RunHeader], kept: set[int]) -> Iterator[str]:
    """Notes where the builds that lose a run to a prune sort, for the day that they return."""
    starts = {_build_key(run): run.order[1] for run in runs}
    losing = (run for position, run in enumerate(runs) if position not in kept)
    for key in dict.fromkeys(map(_build_key, losing)):
        yield f"{_FIRST_CHECKED}{key} {starts[key].astimezone(UTC):{_MOMENT}}"


def _first_checked(remarks: Iterable[str]) -> dict[str, datetime]:
    found = {}
    # The earliest comes last, and stays. A damaged line costs only its build's place.
    for remark in sorted((r for r in remarks if r.startswith(_FIRST_CHECKED)), reverse=True):
        with suppress(ValueError):
            _, key, start = remark.split()
            found[key] = datetime.strptime(start, _MOMENT)  # noqa: DTZ007 - it has %z
    return found


def _has_ties(runs: Sequence[RunHeader]) -> bool:
    builds = {(run.toolchain.identity, run.toolchain.date) for run in runs}
    dates = {date for _, date in builds}
    return None in dates or len(dates) < len(builds)


def _build_key(run: RunHeader) -> str:
    date = run.toolchain.date
    return text_id(f"{run.config.name} {run.toolchain.identity} {date and date.timestamp()}")
