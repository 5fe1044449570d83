"""What the page of one case shows for each configuration."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from report.analysis.standing import Regression
from report.analysis.steps import Step
from report.history.store import History
from report.repeating import repeat_command, reproduce_command
from report.views.series import Series
from report.views.tracks import CHARTED, Track
from report.wording import excerpt, severity
from zoo_checker.results import IREE, CaseId, Result, RunHeader, Status

# The page shows this much of a log; the whole of it is one click away.
_LOG_HEAD = 12_000
_LOG_TAIL = 3_000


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
    run = series.runs[position].header
    log = history.text(result.log) if result.log else None
    repeat = repeat_command(run, track.source_arguments, case)
    return CaseSection(
        series=series,
        track=track,
        result=result,
        run=run,
        later=track.latest if track.latest is not result else None,
        regression=entry.open_regression if entry else None,
        steps=series.steps_by_case.get(case, []),
        repeat=repeat if run.toolchain.project == IREE else None,
        reproduce=reproduce_command(run, track.source_arguments, case),
        commands=history.text(result.commands) if result.commands else None,
        log=excerpt(log, _LOG_HEAD, _LOG_TAIL)
        if log and result.status is not Status.PASSED
        else None,
        charts=_charts(track),
    )


def _charts(track: Track) -> list[dict[str, Any]]:
    lines = ((*labels, *track.line(key)) for key, labels in CHARTED.items())
    return [{"title": title, "unit": unit, "x": x, "y": y} for title, unit, x, y in lines if x[1:]]
