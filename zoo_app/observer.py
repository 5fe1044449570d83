"""How a caller hears of work as it goes."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from report.analysis.build_comparison import ComparedCase
from report.exports.judged import Judged
from report.exports.terminal import Repeating
from zoo_checker.results import Result


@dataclass(frozen=True)
class BuildTest:
    """What one build of IREE made of the case that is being bisected."""

    iree: str
    # None if the build could not be judged.
    passes: bool | None
    # The verdict, or why there is none.
    words: str


class Observer:
    """Ignores everything. Override what you want to hear of."""

    def checking(self, cases: int) -> AbstractContextManager[object]:
        """Encloses the checking of one configuration's cases."""
        return nullcontext()

    def downloading(self, name: str, done: int, size: int) -> None:
        """Reports a download's progress in bytes, from a worker thread."""

    def finished(self, result: Result) -> None:
        """Reports one case's result, from a worker thread."""

    def judged(self, judged: Judged, repeating: Repeating, *, by_hand: bool) -> None:
        """Reports a finished run. `by_hand` means that its files were kept, and history ignored."""

    def tested(self, test: BuildTest) -> None:
        """Reports one step of a bisection."""

    def searched(self, result: Result) -> None:
        """Reports a case whose blockers have been searched for."""

    def compared(self, found: ComparedCase) -> None:
        """Reports a case that has been compared under two builds."""

    def note(self, sentence: str) -> None:
        """Reports something else that was done, for a person to read."""

    def deferring_interrupts(self) -> AbstractContextManager[Sequence[KeyboardInterrupt]]:
        """Encloses the saving of results. Gives the interrupts that were held back meanwhile."""
        return nullcontext(())

    def going_on(self) -> None:
        """Reports that an interrupt has been dealt with, and that more work follows."""


NOBODY = Observer()
