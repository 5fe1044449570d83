"""A configuration's state in a few words, for a README."""

import json
from dataclasses import dataclass

from report.news import unexpected
from report.views.overview import Overview
from report.wording import COMPILED_NOT_RUN, counted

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
    """A red badge says why, and a stale one is never green."""
    series, news, header = overview.series, overview.news, overview.series.latest.header
    good, judged = series.latest.standing.share(compile_only=header.compile_only)
    regressions, worse = unexpected(news.regressed) + news.open_earlier, unexpected(news.worse)
    parts = (
        f"{good}/{judged} {COMPILED_NOT_RUN if header.compile_only else 'passed'}",
        regressions and counted(regressions, "regression"),
        series.unconfirmed and f"{series.unconfirmed:,} not confirmed",
        worse and f"{worse:,} worse",
        news.broken and counted(news.broken, "broken expectation"),
        (series.unrenewed and f"{series.unrenewed:,} unchecked")
        if series.has_new_verdicts
        else "no new verdict",
        series.is_incomplete and "incomplete",
        series.unreadable and counted(series.unreadable, "unreadable run"),
        overview.is_stale and "stale",
    )
    tone = "neutral" if overview.is_stale and overview.tone == "good" else overview.tone
    message = ", ".join(part for part in parts if isinstance(part, str))
    return Badge(f"{header.toolchain.project} {series.name}", message, _COLOURS[tone])
