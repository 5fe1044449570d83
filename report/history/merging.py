"""Makes one run of the shards of a run. The order in which they are given plays no part."""

from collections.abc import Iterable, Mapping, Set
from pathlib import Path

from msgspec.structs import replace

from report.analysis.changes import conditions
from report.errors import ReportError
from report.history.sorting import superseded_ids
from zoo_checker.results import (
    UNFINISHED,
    Reason,
    Result,
    Run,
    RunHeader,
    Shard,
    Status,
    run_id,
    text_id,
)


def merge(
    files: Mapping[Path, Run], recorded: Iterable[RunHeader], pruned: Set[str] = frozenset()
) -> Run:
    """Supersedes what `recorded` has of the same shards, as from before a lost one came in.

    It takes none of the `pruned` ids, since the next push would remove it.
    """
    recorded = list(recorded)
    shards = _by_index(files)
    first, parts = shards[min(shards)], [shards[index] for index in sorted(shards)]
    whole = _shard(first)
    absent = [str(index) for index in range(1, whole.count + 1) if index not in shards]
    message = f"its shard is missing (no result from {', '.join(absent) or 'any'} of {whole.count})"
    found = {result.case: result for part in parts for result in _placed(part, first)}
    cases = set(whole.cases)
    if first.selection.rotate:
        # Each shard chose its own share, and may have seen another history than the first.
        cases = {*found, *(cases if absent else ())}
    results = [
        found.get(case)
        or Result(case=case, status=Status.ERROR, reason=Reason.LOST, message=message)
        for case in sorted(cases)
    ]
    ids = {index: shards[index].id for index in sorted(shards)}
    started = min(part.started for part in parts)
    own_id = run_id(started, text_id(" ".join(ids.values()))[:6]) if first.shard else first.id
    while own_id in pruned and own_id not in superseded_ids(recorded):
        own_id = run_id(started, text_id(own_id)[:6])
    forerunners = {*ids.values(), *(earlier for part in parts for earlier in part.supersedes)}
    return replace(
        Run(**{name: getattr(first, name) for name in Run.__struct_fields__}),
        id=own_id,
        started=started,
        finished=max(part.finished or started for part in parts),
        complete=_are_finished(results),
        merged_from=ids if first.shard else first.merged_from,
        supersedes=_superseded(recorded, forerunners, ids, own_id),
        shard=None,
        results=results,
    )


def successor_of(run: RunHeader, recorded: Iterable[RunHeader]) -> str | None:
    """Returns the id of the record that counts, if that of this merge no longer does."""
    recorded, shards = list(recorded), set(run.merged_from.values())
    if run.id not in (superseded := superseded_ids(recorded)):
        return None
    counting = (other for other in recorded if other.id not in superseded)
    alike = (o for o in counting if run.id in o.supersedes or shards & {*o.merged_from.values()})
    return next((other.id for other in alike), None)


def with_earlier_verdicts(run: Run, superseded: Iterable[Run]) -> Run:
    """A shard that is run again takes back no verdict, even if it had another share this time."""
    found = {
        result.case: result
        # Each supersedes those before it.
        for earlier in sorted(superseded, key=lambda earlier: len(earlier.supersedes))
        for result in _placed(earlier, run)
        if result.is_verdict
    }
    for result in run.results:
        old = found.get(result.case)
        found[result.case] = _of_two_tries(old, result) if old else result
    results = [found[case] for case in sorted(found)]
    return replace(run, results=results, complete=_are_finished(results))


def _of_two_tries(verdict: Result, later: Result) -> Result:
    if later.is_unjudged:
        # A flake says more than a lucky pass, and less than a failure.
        return later if later.flaky and not verdict.is_failure else verdict
    is_alike = conditions(verdict) == conditions(later)
    if verdict.is_failure and later.status is Status.PASSED and is_alike:
        attempts = (*(verdict.attempts or [verdict]), *(later.attempts or [later]))
        return replace(verdict, flaky=True, attempts=attempts)
    if verdict.is_failure and later.is_failure and is_alike:
        # Once it is in history, the failure is no news, and is not tried twice.
        return replace(later, attempts=later.attempts or verdict.attempts)
    return later


def _are_finished(results: Iterable[Result]) -> bool:
    return not any(result.reason in UNFINISHED for result in results)


def _placed(part: Run, first: Run) -> Iterable[Result]:
    """Hosted runners differ from one shard to the next."""
    label = part.host.label_within(first) if part.host else None
    return (replace(result, host=result.host or label) for result in part.results)


def _superseded(
    recorded: list[RunHeader], forerunners: set[str], shards: dict[int, str], own_id: str
) -> tuple[str, ...]:
    alike = [r for r in recorded if not forerunners.isdisjoint((r.id, *r.merged_from.values()))]
    if any(run.id == own_id for run in alike):
        return next(run.supersedes for run in alike if run.id == own_id)
    # These very files were merged before, and their record has been pruned since.
    if any(own_id in run.supersedes for run in alike):
        return ()
    for run in alike:
        if lacking := sorted(run.merged_from.keys() - shards.keys()):
            raise ReportError(
                f"run {run.id} was merged from some of these shards, and also from shard "
                f"{lacking[0]}; give that too, or its results would be lost"
            )
    return tuple(dict.fromkeys(one for run in alike for one in (*run.supersedes, run.id)))


def _shard(run: Run) -> Shard:
    return run.shard or Shard(index=1, count=1, cases=tuple(r.case for r in run.results))


def _by_index(files: Mapping[Path, Run]) -> dict[int, Run]:
    (first_path, first), *_ = files.items()
    paths: dict[int, Path] = {}
    for path, run in files.items():
        shard, count = _shard(run), _shard(first).count
        difference = first.unlike(run)
        if not difference and shard.count != count:
            difference = f"numbers of shards ({count} and {shard.count})"
        if difference:
            raise ReportError(f"cannot merge {first_path} and {path}: different {difference}")
        twin = paths.setdefault(shard.index, path)
        if files[twin].id != run.id:
            raise ReportError(
                f"cannot merge {twin} and {path}: both are shard {shard.index}/{count}, "
                "from different runs; leave one out"
            )
    return {index: files[path] for index, path in paths.items()}
