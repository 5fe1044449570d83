"""What the lists of the site need of a case's past. Only its own page needs the whole track."""

from msgspec import Struct

from report.analysis.changes import are_alike
from report.views.tracks import Track
from zoo_checker.results import Blockers, Result, TextId


class Failures(Struct, gc=False):
    """All that have one signature. Runs are given by their positions in the series."""

    example: Result
    first: int
    last: int


class Passing(Struct, frozen=True, gc=False):
    """Since when a case has passed as it does now."""

    since: int
    # The run of the last failure before that, and whether that was under the same conditions.
    last_failure: int | None = None
    failure_was_alike: bool = False


class Brief(Struct, gc=False):
    # None if the case has left its source.
    latest: Result | None
    # The last run that had a result for the case, or dropped it.
    last: int
    strip: str
    operators: tuple[str, ...]
    source_arguments: tuple[str, ...]
    blockers: Blockers | None
    failures: tuple[Failures, ...]
    # The signatures of results that ended by a signal.
    crashes: tuple[str, ...]
    # Only if its last verdict is a pass.
    passing: Passing | None
    rejected: tuple[str, ...]
    logs: tuple[TextId, ...]
    # The logs, and the commands.
    texts: tuple[TextId, ...]


def brief_of(track: Track) -> Brief:
    results = [stretch.result for stretch in track.stretches if stretch.result]
    return Brief(
        latest=track.latest,
        last=track.stretches[-1].last,
        strip=track.strip,
        operators=track.operators,
        source_arguments=track.source_arguments,
        blockers=track.blockers,
        failures=_failures(track),
        crashes=tuple({r.signature: None for r in results if r.signal and r.signature}),
        passing=_passing(track),
        rejected=tuple({r.rejected: None for r in results if r.rejected}),
        logs=tuple({one.log: None for r in results for one in (r, *r.attempts) if one.log}),
        texts=tuple({name: None for result in results for name in result.texts}),
    )


def _failures(track: Track) -> tuple[Failures, ...]:
    found: dict[str | None, Failures] = {}
    for stretch in track.stretches:
        if (result := stretch.result) and result.is_failure:
            alike = found.setdefault(result.signature, Failures(result, stretch.first, 0))
            alike.last = stretch.last
    return tuple(found.values())


def _passing(track: Track) -> Passing | None:
    verdicts = track.verdicts
    if not verdicts or (passed := verdicts[-1][0]).is_failure:
        return None
    since = verdicts[-1][1].first
    for verdict, stretch in reversed(verdicts):
        if verdict.is_failure:
            return Passing(since, stretch.last, are_alike(verdict, passed))
        if are_alike(verdict, passed):
            since = stretch.first
    return Passing(since)
