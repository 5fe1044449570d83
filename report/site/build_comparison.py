"""What `compare` found, as one page that needs no other file."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from math import exp, log

from report.analysis.build_comparison import BuildComparison
from report.quantities import ratio_words
from report.site.templating import environment
from report.views import build_comparison as words
from report.views.build_comparison import FigureRow, figure_rows
from zoo_checker.results import Effect

_LEAST_REACH = log(1.05)
_ORDER = (Effect.WORSE, Effect.BETTER, Effect.UNSURE, Effect.NONE)


@dataclass(frozen=True)
class Plot:
    """One figure's ratios, on a logarithmic axis with 1 in the middle."""

    rows: Sequence[FigureRow]
    reach: float

    @staticmethod
    def of(rows: Sequence[FigureRow]) -> "Plot":
        sure = (row.found for row in rows if row.found.change is not Effect.UNSURE)
        ends = [
            *(row.found.ratio for row in rows),
            *(e for one in sure for e in (one.low, one.high)),
        ]
        reach = max([_LEAST_REACH, *(abs(log(end)) for end in ends if end)])
        ranked = sorted(rows, key=lambda r: (_ORDER.index(r.found.change), -(r.found.ratio or 0)))
        return Plot(ranked, reach)

    @property
    def ends(self) -> tuple[str, str]:
        return ratio_words(exp(-self.reach)), ratio_words(exp(self.reach))

    def place(self, ratio: float) -> str:
        """As a share of the plot's width. What lies outside is drawn at the edge."""
        return f"{min(max(50 + 47 * log(ratio) / self.reach, 0), 100):.1f}%"


def as_page(comparison: BuildComparison) -> bytes:
    rows = figure_rows(*comparison.cases)
    figures = dict.fromkeys(row.figure for row in rows)
    plots = {figure: Plot.of([row for row in rows if row.figure is figure]) for figure in figures}
    template = environment("", {}).get_template("build_comparison.html")
    style = files("site_templates").joinpath("assets", "site.css").read_text(encoding="utf-8")
    return template.render(comparison=comparison, plots=plots, words=words, style=style).encode()
