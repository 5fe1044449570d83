"""A series' standing: each case's latest verdict or skip, as of some run."""

import sys
from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from report.analysis.entries import Entry as Entry
from report.analysis.entries import Origin as Origin
from report.analysis.entries import Regression as Regression
from report.analysis.entries import after_skip, after_verdict
from report.analysis.figures import Sampler
from report.analysis.setups import setup_change
from zoo_checker.results import CaseId, Result, Run, RunHeader, Status

Standing = Mapping[CaseId, Entry]
_NONE: Standing = {}


class _Standing(dict[CaseId, Entry]):
    # The last entries of cases that have left their source. One that returns goes on from there.
    departed: Standing = _NONE


def departed_from(standing: Standing) -> Standing:
    return standing.departed if isinstance(standing, _Standing) else {}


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
    after = _Standing(entries_after(standing, run))
    after.departed = departed = departed_from(standing)
    left = standing.keys() - after.keys()
    if left or not departed.keys().isdisjoint(after.keys()):
        after.departed = {case: entry for case, entry in departed.items() if case not in after}
        after.departed |= {case: standing[case] for case in left}
    return after


def entries_after(standing: Standing, run: Run) -> Iterator[tuple[CaseId, Entry]]:
    """Errors, flakes and cases that were not selected leave the standing as it was."""
    header, sampler, departed = run.header, Sampler(run), departed_from(standing)
    origins: dict[CaseId, Origin] = {}
    for source in run.sources:
        origins.update(dict.fromkeys(source.listing, (source.prefix, source.origin)))
    listed = {(source.prefix, source.origin) for source in run.sources}

    untouched = dict.fromkeys(standing)
    for result in run.results:
        # Standings, diffs and tracks then share one copy of the name.
        case = sys.intern(result.case)
        earlier, origin = standing.get(case) or departed.get(case), origins.get(case)
        if result.is_verdict:
            recent = sampler.extended(earlier.recent if earlier else b"", result)
            verdict = _with_pairs(earlier, result, header) if earlier else result
            yield case, after_verdict(earlier, verdict, origin, header, recent)
        elif result.status is Status.SKIPPED:
            yield case, after_skip(earlier, result, origin)
        else:
            continue
        untouched.pop(case, None)
    for case in untouched:
        if case in origins or standing[case].origin not in listed:
            yield case, standing[case]


def _with_pairs(earlier: Entry, result: Result, run: RunHeader) -> Result:
    """What pairs have shown of a build still holds when a case is checked again with it."""
    if result.paired or not earlier.result.paired or not (first := earlier.verdict_run):
        return result
    if first.toolchain.identity != run.toolchain.identity or setup_change(first, run):
        return result
    is_alike = result.status is Status.PASSED and result.digest == earlier.result.digest
    return replace(result, paired=earlier.result.paired) if is_alike else result
