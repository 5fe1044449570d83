"""A case's page for one configuration, as lines for the terminal."""

from collections.abc import Iterator
from datetime import UTC

from report.exports.lines import FEW, indented, more
from report.exports.terminal import result_facts
from report.exports.terminal_diff import step_lines
from report.exports.terminal_findings import blocker_lines, triage_lines
from report.exports.terminal_status import heading
from report.links import commit_range_url
from report.views.case_page import CaseSection, Period
from report.views.layers import layers_sentence
from report.wording import (
    attempts_words,
    build_name,
    counted,
    expectation_words,
    outcome,
    outcome_and,
    range_words,
)

_LOG_HEAD, _LOG_TAIL, _LOG_LINE = 30, 10, 300


def case_lines(section: CaseSection) -> Iterator[str]:
    yield f"{section.result.case} in {heading(section.series)}"
    yield from indented(_verdict_lines(section))
    yield from indented(_finding_lines(section))
    if section.log:
        yield "  Log:"
        yield from (f"    {line}" for line in _log_lines(section))
    yield "  Timeline:"
    yield from (
        f"    {line}" for period in section.timeline[:FEW] for line in _period_lines(period)
    )
    yield from (f"    {line}" for line in more(section.timeline, FEW, "--json FILE has them all"))
    if section.repeat:
        yield f"  repeat: {section.repeat}"
        yield from indented(filter(None, [section.repeat_caution]))
    if section.commands:
        yield f"  for a bug report: {section.reproduce}"


def _verdict_lines(section: CaseSection) -> Iterator[str]:
    result, run, later = section.result, section.run, section.later
    checked = f"{run.started.astimezone(UTC):%Y-%m-%d}"
    yield f"{outcome(result)} with {build_name(run.toolchain)}, checked {checked} in run {run.id}"
    facts = (result.signature, result.message, section.series.forms.words(result), result.issue)
    yield from dict.fromkeys(filter(None, facts))
    yield from result_facts(result)
    if result.expected:
        broken = "broken expectation; " if result.breaks_expectation else ""
        yield broken + expectation_words(result.expected)
    yield from section.cautions
    if regression := section.regression:
        good, bad = regression.last_good.toolchain, regression.first_bad.toolchain
        yield f"last good: {build_name(good)}"
        yield f"first bad: {build_name(bad)}"
        yield from (f"commits: {url}" for url in [commit_range_url(good, bad)] if url)
        yield from range_words(regression, regression.last_good)
    yield from (line for step in section.steps for line in step_lines(step))
    if not section.track.latest:
        yield "Removed: this case has since left its source."
    if later:
        why = attempts_words(later) if later.flaky else later.message
        yield f"Since then: {outcome(later)}{f', {why}' if why else ''}. The result above stands."


def _finding_lines(section: CaseSection) -> Iterator[str]:
    if section.triage:
        yield from triage_lines(section.triage, with_text=True)
    if section.layers:
        yield layers_sentence(section.layers)
    if section.blockers:
        yield from blocker_lines(section.blockers)


def _log_lines(section: CaseSection) -> list[str]:
    lines = [line[:_LOG_LINE].expandtabs() for line in (section.log or "").splitlines()]
    if len(lines) > _LOG_HEAD + _LOG_TAIL:
        lines[_LOG_HEAD:-_LOG_TAIL] = ["[...]"]
    return [*lines, f"[the whole log: {section.log_file}]"]


def _period_lines(period: Period) -> Iterator[str]:
    result = period.stretch.result
    builds = dict.fromkeys(build_name(run.toolchain) for run in (period.first, period.last))
    words = outcome_and(result, result.signature) if result else "removed"
    runs = counted(period.stretch.runs, "run")
    yield f"{' to '.join(builds)}, {runs}: {words}"
    yield from indented(filter(None, [period.remark]))
