"""A configuration's state in a few words, for a README."""

import json
from dataclasses import dataclass

from report.views.overview import Overview
from report.wording import COMPILED_NOT_RUN, counted
from zoo_checker.results import Status

_COLOURS = {"bad": "#b42318", "open": "#b42318", "good": "#1a7f37", "neutral": "#57606a"}
# The width of an average character of 11 px Verdana; the text is stretched to fit exactly.
_CHARACTER_WIDTH = 6.4


@dataclass(frozen=True)
class Badge:
    label: str
    message: str
    colour: str

    @property
    def widths(self) -> tuple[int, int]:
        return round(len(self.label) * _CHARACTER_WIDTH), round(
            len(self.message) * _CHARACTER_WIDTH
        )

    def endpoint(self) -> bytes:
        """For shields.io's endpoint badge."""
        document = {"schemaVersion": 1, "label": self.label, "message": self.message}
        return json.dumps({**document, "color": self.colour.removeprefix("#")}).encode()


def badge_for(overview: Overview) -> Badge:
    series = overview.series
    header, counts = series.latest.header, series.latest.standing_counts
    verb = COMPILED_NOT_RUN if header.compile_only else "passed"
    passed = counts[Status.PASSED] - series.latest.passed_unrun
    parts = [f"{passed}/{passed + counts[Status.FAILED]} {verb}"]
    if series.news.open:
        parts.append(counted(len(series.news.open), "regression"))
    if series.is_incomplete:
        parts.append("incomplete")
    return Badge(
        f"{header.toolchain.project} {series.name}", ", ".join(parts), _COLOURS[overview.tone]
    )
