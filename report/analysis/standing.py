"""A series' standing: each case's latest verdict or skip, as of some run."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import filterfalse
from types import MappingProxyType

from msgspec.structs import replace

from report.analysis.entries import Entry as Entry
from report.analysis.entries import Origin as Origin
from report.analysis.entries import Regression as Regression
from report.analysis.entries import after_repeat, after_skip, after_verdict
from report.analysis.figures import Sampler
from report.analysis.setups import setup_change
from zoo_checker.results import UNFINISHED, CaseId, Result, Run, RunHeader, Status

Standing = Mapping[CaseId, Entry]
_NONE: Standing = {}


class _Standing(dict[CaseId, Entry]):
    # The last entries of cases that have left their source. One that returns goes on from there.
    departed: Standing = _NONE
    # The run that last got to each case, by the clock and whatever came of it.
    tried: Mapping[CaseId, RunHeader] = MappingProxyType({})


def departed_from(standing: Standing) -> Standing:
    return standing.departed if isinstance(standing, _Standing) else {}


def last_tries(standing: Standing) -> Mapping[CaseId, RunHeader]:
    return standing.tried if isinstance(standing, _Standing) else {}


def last_entry(standing: Standing, case: CaseId) -> Entry | None:
    """Returns the case's entry, or the one that it had when it left."""
    return standing.get(case) or departed_from(standing).get(case)


def standing_after(runs: Iterable[Run], start: Standing | None = None) -> Standing:
    standing = {} if start is None else start
    for run in runs:
        standing = advance(standing, run)
    return standing


def advance(standing: Standing, run: Run) -> Standing:
    """Returns the standing after `run`, and leaves `standing` as it was."""
    return advanced(standing, run)[0]


def advanced(standing: Standing, run: Run) -> tuple[Standing, set[CaseId]]:
    """Also returns the cases that only repeat their last verdict, as nearly all of a night do.

    Errors, flakes and cases that were not selected leave the standing as it was.
    """
    header, sampler, departed = run.header, Sampler(run), departed_from(standing)
    origins: dict[CaseId, Origin] = {}
    for source in run.sources:
        origins.update(dict.fromkeys(source.listing, (source.prefix, source.origin)))

    after, repeated = _Standing(), set()
    for result in run.results:
        # Standings, diffs and tracks then share one copy of the name.
        case = sys.intern(result.case)
        present, origin = standing.get(case), origins.get(case)
        earlier = present or departed.get(case)
        if result.is_verdict:
            recent = sampler.extended(earlier.recent if earlier else b"", result)
            if earlier and earlier.result.paired:
                result = _with_pairs(earlier, result, header)
            if present and (entry := after_repeat(present, result, origin, header, recent)):
                after[case] = entry
                repeated.add(case)
            else:
                after[case] = after_verdict(earlier, result, origin, header, recent)
        elif result.status is Status.SKIPPED:
            after[case] = after_skip(earlier, result, origin)

    listed = {(source.prefix, source.origin) for source in run.sources}
    left: dict[CaseId, Entry] = {}
    for case in filterfalse(after.__contains__, standing):
        stays = case in origins or standing[case].origin not in listed
        (after if stays else left)[case] = standing[case]
    # An open regression does not wait for the next verdict.
    back = (case for case in departed.keys() & origins.keys() if case not in after)
    after.update({case: departed[case] for case in sorted(back) if departed[case].regressed})
    after.tried = _tried_after(last_tries(standing), run.results, header)
    after.departed = departed
    if left or not departed.keys().isdisjoint(after.keys()):
        after.departed = {case: e for case, e in departed.items() if case not in after} | left
    return after, repeated


def _tried_after(
    earlier: Mapping[CaseId, RunHeader], results: Iterable[Result], run: RunHeader
) -> Mapping[CaseId, RunHeader]:
    skipped, tried = Status.SKIPPED, dict(earlier)
    for result in results:
        is_tried = result.status is not skipped and result.reason not in UNFINISHED
        if is_tried and tried.get(result.case, run).started <= run.started:
            tried[sys.intern(result.case)] = run
    return tried


# A released name.
def entries_after(standing: Standing, run: Run) -> Iterator[tuple[CaseId, Entry]]:
    return iter(advance(standing, run).items())


def _with_pairs(earlier: Entry, result: Result, run: RunHeader) -> Result:
    """What pairs have shown of a build still holds when a case is checked again with it."""
    if result.paired or not (first := earlier.verdict_run):
        return result
    if first.toolchain.identity != run.toolchain.identity or setup_change(first, run):
        return result
    is_alike = result.status is Status.PASSED and result.digest == earlier.result.digest
    return replace(result, paired=earlier.result.paired) if is_alike else result
