"""Blockers, the forecast and a nightly's triage, as lines for the terminal."""

from collections.abc import Iterator, Sequence

from report.analysis.forecast import Forecast, Gain
from report.exports.lines import indented, more
from report.views.findings import blocker_place, blockers_sentence, forecast_sentence, gain_words
from report.wording import counted
from zoo_checker.results import Blockers, Triage

_SINGLES, _PAIRS, _CASES = 10, 5, 3


def blocker_lines(found: Blockers) -> Iterator[str]:
    yield blockers_sentence(found)
    for blocker in filter(None, (*found.alone, found.together)):
        yield f"  {blocker.signature}"
        yield f"    {blocker_place(blocker)}"


def forecast_lines(forecast: Forecast) -> Iterator[str]:
    yield f"What to implement next. {forecast_sentence(forecast)}"
    yield from indented(_gain_lines(forecast.singles, _SINGLES))
    if forecast.pairs:
        yield "The best pairs:"
        yield from indented(_gain_lines(forecast.pairs, _PAIRS))


def _gain_lines(gains: Sequence[Gain], most: int) -> Iterator[str]:
    for gain in gains[:most]:
        freed = ", ".join([*gain.freed[:_CASES], *more(gain.freed, _CASES)])
        yield " + ".join(gain.signatures)
        yield f"  {gain_words(gain)}{f': {freed}' if freed else ''}"
    yield from more(gains, most, "--json FILE has them all")


def triage_lines(triage: Triage, *, with_text: bool = False) -> Iterator[str]:
    if triage.first_bad:
        commits = f": {triage.commits}" if triage.commits else ""
        yield f"Bisected to {triage.first_bad}, after {triage.last_good}{commits}"
    yield from triage.remarks
    if triage.file and triage.text:
        lines = triage.text.splitlines()
        yield f"{triage.file} has {counted(len(lines), 'line')}, and fails with: {triage.command}"
        yield from indented(lines if with_text else ())
