"""A finished run with all that the exports say of it."""

from dataclasses import dataclass

from report.analysis.gate import Decision
from report.history.comparison import Comparison
from report.history.formats import ReadText
from zoo_checker.results import Run


@dataclass(frozen=True)
class Judged:
    comparison: Comparison
    decision: Decision
    read_text: ReadText
    is_recorded: bool = False

    @property
    def run(self) -> Run:
        return self.comparison.run
