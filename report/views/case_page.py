"""What the page of one case shows for each configuration."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from report.analysis.changes import Kind, are_alike, compare_verdicts, fail_alike
from report.analysis.standing import Entry, Regression
from report.analysis.steps import Step
from report.history.store import History
from report.news import triaged_failure
from report.repeating import names_its_iree, repeat_command, reproduce_command, stock_script
from report.views.series import Series
from report.views.tracks import CHARTED, Stretch, Track
from report.wording import besides_iree, excerpt, severity
from zoo_checker.results import (
    IREE,
    Blockers,
    CaseId,
    Layers,
    Lazy,
    Result,
    RunHeader,
    Status,
    Triage,
)

# The page shows this much of a log; the whole of it is one click away.
_LOG_HEAD = 12_000
_LOG_TAIL = 3_000
_ALTERED = "Its model, data, tolerances or limits changed, so IREE is not judged."
_DATA_TOO = "Its data or tolerances changed too, but it fails before they play a part."
_SET_ASIDE = (
    "This result had other data, tolerances or limits than a regression that is still open. "
    "The commands below repeat the regression."
)
_SAME_CRASH = "The same crash as before. Only one of the two runs could name its operator."
_LOCAL_BUILD = "That run used a local build of IREE. Add --iree DIR to name it."


class Period(NamedTuple):
    """A line of a case's timeline."""

    stretch: Stretch
    first: RunHeader
    last: RunHeader
    # What other than IREE may have changed the verdict at its start.
    remark: str | None


@dataclass(frozen=True)
class CaseSection:
    series: Series
    track: Track
    # The standing result or, for a case with none, the latest.
    result: Result
    run: RunHeader
    # A later result that left the standing as it was: an error or a flake.
    later: Result | None
    regression: Regression | None
    steps: list[Step]
    repeat: str | None
    reproduce: str
    commands: str | None
    log: str | None
    charts: list[dict[str, Any]]
    # The newest first.
    timeline: Sequence[Period] = ()
    # What to know before blaming the compiler.
    cautions: Sequence[str] = ()
    log_file: Path | None = None
    # IREE's own commands, ready to paste.
    script: str | None = None
    repeat_caution: str | None = None

    @property
    def layers(self) -> Layers | None:
        """They are measured in the run that regresses, and shown while it fails in that way."""
        first = self.regression.first_failure if self.regression else None
        earlier = first.layers if first and fail_alike(first, self.result) else None
        return self.result.layers or earlier

    @property
    def blockers(self) -> Blockers | None:
        return self.track.blockers if self.result.is_failure else None

    @property
    def triage(self) -> Triage | None:
        triaged = triaged_failure(self.result, self.regression)
        return triaged.triage if triaged else None


def case_sections(
    case: CaseId, all_series: Sequence[Series], history: History
) -> list[CaseSection]:
    """Regressions first, then other failures, so that the log that matters is at the top."""
    sections = [_section(case, series, history) for series in all_series if case in series.tracks]
    return sorted(sections, key=lambda s: (s.regression is None, severity(s.result)))


def _section(case: CaseId, series: Series, history: History) -> CaseSection:
    track, entry = series.tracks[case], series.standing.get(case)
    newest_first = [(s.result, s.last) for s in reversed(track.stretches) if s.result]
    result, position = next(
        (item for item in newest_first if entry and item[0] == entry.result), newest_first[0]
    )
    run = series.headers[position]
    log = history.text(result.log) if result.log else None
    state = entry.regressed if entry and not entry.regression else None
    failure, its_run = (state.result, state.verdict_run or run) if state else (result, run)
    commands = history.text(failure.commands) if failure.commands else None
    repeat = repeat_command(its_run, track.source_arguments, case)
    timeline = _timeline(series, track)
    return CaseSection(
        series=series,
        track=track,
        result=result,
        run=run,
        later=track.latest if track.latest is not result else None,
        regression=entry.open_regression if entry else None,
        steps=series.steps_by_case.get(case, []),
        repeat=repeat if run.toolchain.project == IREE else None,
        reproduce=reproduce_command(its_run, track.source_arguments, case),
        commands=commands,
        script=commands and stock_script(its_run, failure, commands),
        repeat_caution=None if names_its_iree(its_run) else _LOCAL_BUILD,
        log=excerpt(log, _LOG_HEAD, _LOG_TAIL)
        if log and result.status is not Status.PASSED
        else None,
        charts=_charts(track),
        timeline=timeline,
        log_file=history.text_path(result.log) if result.log else None,
        cautions=list(filter(None, _cautions(entry, track, timeline))) if entry else (),
    )


def _timeline(series: Series, track: Track) -> Sequence[Period]:
    """Made as it is read, since a usual night changes only the newest period of a page."""
    period = cache(partial(_period, series.headers, track))
    return Lazy(period, range(len(track.stretches))[::-1])


def _period(headers: Sequence[RunHeader], track: Track, position: int) -> Period:
    stretch, remark = track.stretches[position], None
    if (result := stretch.result) and result.is_verdict:
        before = reversed(track.stretches[:position])
        verdicts = ((s.result, headers[s.last]) for s in before if s.result and s.result.is_verdict)
        remark = _remark(verdicts, result, headers[stretch.first])
    return Period(stretch, headers[stretch.first], headers[stretch.last], remark)


def _remark(
    earlier: Iterator[tuple[Result, RunHeader]], result: Result, run: RunHeader
) -> str | None:
    """`earlier` has the verdicts before this one, the newest first."""
    if not (last := next(earlier, None)):
        return None
    alike = (pair for pair in chain([last], earlier) if are_alike(pair[0], result))
    before, its_run = next(alike, last)
    if (kind := compare_verdicts(before, result)) is None:
        is_back = compare_verdicts(last[0], result) is not None
        is_renamed = result.is_failure and result.signature != before.signature
        return _ALTERED if is_back else _SAME_CRASH if is_renamed else None
    return _ALTERED if kind is Kind.SUITE_CHANGED else besides_iree(its_run, run)


def _cautions(entry: Entry, track: Track, timeline: Sequence[Period]) -> Iterator[str | None]:
    if regression := entry.open_regression:
        yield besides_iree(regression.last_good, regression.first_bad)
        failure = regression.first_failure
        yield _DATA_TOO if failure and failure.digest != regression.passed.digest else None
        yield None if entry.regression else _SET_ASIDE
        return
    # The start of the present verdict, however many errors and skips have come between.
    start = None
    for age, stretch in enumerate(reversed(track.stretches)):
        if (result := stretch.result) and result.is_verdict and entry.verdict:
            if compare_verdicts(result, entry.verdict):
                break
            start = age
    if start is not None and (period := timeline[start]).remark:
        yield f"Since run {period.first.id}: {period.remark}"


def _charts(track: Track) -> list[dict[str, Any]]:
    lines = ((*CHARTED[key], *line) for key, line in track.lines().items())
    return [{"title": title, "unit": unit, "x": x, "y": y} for title, unit, x, y in lines if x[1:]]
