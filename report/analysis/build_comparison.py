"""Two builds side by side, as `compare` finds them: the cases, the means and the exit status."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import geometric_mean

from report.analysis.changes import Kind, compare_verdicts
from report.analysis.figures import FIGURE_BY_KEY, FIGURES, Concern, Figure
from report.analysis.gate import Decision, FailOn
from zoo_checker.results import (
    CaseId,
    Difference,
    Effect,
    Method,
    Result,
    Status,
    Target,
    Toolchain,
)
from zoo_checker.results.differences import RESOLUTION


@dataclass(frozen=True)
class Side:
    toolchain: Toolchain
    target: Target
    # As the user gave them: the folder or version, and the compiler flags of this side alone.
    iree: str | None
    compile_args: tuple[str, ...]


@dataclass(frozen=True)
class ComparedCase:
    base: Result
    new: Result
    # By key. Empty unless both sides pass, since a faster wrong answer is no gain.
    figures: dict[str, Difference] = field(default_factory=dict)
    # Why a time that was asked for is missing.
    untimed: tuple[str, ...] = ()

    @property
    def case(self) -> CaseId:
        return self.new.case

    @property
    def kind(self) -> Kind | None:
        """How the verdicts differ, if they do."""
        if Status.ERROR in (self.base.status, self.new.status):
            return Kind.UNCHECKED
        if self.base.flaky or self.new.flaky:
            return Kind.FLAKY
        return compare_verdicts(self.base, self.new)

    @property
    def is_alarming(self) -> bool:
        is_judged = self.kind in (Kind.REGRESSED, Kind.CHANGED)
        return is_judged and self.new.is_alarming_after(self.base.status, self.base.cause)

    def has(self, change: Effect, concern: Concern | None = None) -> bool:
        return any(
            found.change is change and concern in (None, FIGURE_BY_KEY[key].concern)
            for key, found in self.figures.items()
        )


@dataclass(frozen=True)
class Mean:
    """The geometric mean of one figure's ratios. Its bounds are the means of theirs."""

    cases: int
    ratio: float
    low: float | None
    high: float | None


@dataclass
class BuildComparison:
    base: Side
    new: Side
    cases: list[ComparedCase] = field(default_factory=list)
    # Those that the time or the user did not allow.
    not_reached: list[CaseId] = field(default_factory=list)
    named_exactly: Sequence[CaseId] = ()

    @property
    def means(self) -> dict[str, Mean]:
        means = {}
        keys = dict.fromkeys(key for case in self.cases for key in case.figures)
        for key in (key for key in keys if FIGURE_BY_KEY[key].concern is Concern.PERFORMANCE):
            found = [one for case in self.cases if (one := case.figures.get(key)) and one.ratio]
            if ratio := _mean(one.ratio for one in found):
                low, high = _mean(one.low for one in found), _mean(one.high for one in found)
                means[key] = Mean(len(found), ratio, low, high)
        return means

    def decision(self, rule: FailOn, also: Sequence[Concern]) -> Decision:
        if trouble := self._our_trouble(also):
            return Decision(2, trouble)
        failed = sum(one.new.is_failure and not one.new.fails_as_expected for one in self.cases)
        if rule is FailOn.FAILURE and failed:
            return Decision(1, f"{failed} failed with the new build")
        if rule is not FailOn.NEVER and (alarms := sum(one.is_alarming for one in self.cases)):
            return Decision(1, f"{alarms} regressed or got worse")
        for concern in also:
            if worse := sum(one.has(Effect.WORSE, concern) for one in self.cases):
                return Decision(1, f"{worse} got worse in {concern}")
        return Decision(0)

    def _our_trouble(self, concerns: Sequence[Concern]) -> str | None:
        unchecked = {one.case for one in self.cases if one.kind is Kind.UNCHECKED}
        if self.not_reached:
            return f"the comparison is incomplete, with {len(self.not_reached)} not reached"
        if named := sorted(unchecked.intersection(self.named_exactly)):
            return f"{named[0]} was asked for by name and could not be checked"
        if len(unchecked) == len(self.cases):
            return "no case could be checked"
        untimed = sum(bool(one.untimed) for one in self.cases)
        return (
            f"{untimed} could not be timed" if untimed and Concern.PERFORMANCE in concerns else None
        )


def exact_differences(base: Result, new: Result) -> dict[str, Difference]:
    """Compares the figures without noise that both have."""
    values = ((f, getattr(base, f.key), getattr(new, f.key)) for f in FIGURES if not f.is_noisy)
    return {f.key: _exact(f, old, now) for f, old, now in values if None not in (old, now)}


def _exact(figure: Figure, base: float, new: float) -> Difference:
    ratio = new / base if base else None if new else 1
    moved = Effect.WORSE if new > base else Effect.BETTER
    if figure.concern is Concern.PERFORMANCE:
        # History watches the size of a module more loosely.
        figure = replace(figure, ratio=min(figure.ratio, RESOLUTION), slack=0.5)
    change = moved if figure.are_apart(base, new) else Effect.NONE
    return Difference(
        base=base, new=new, ratio=ratio, low=ratio, high=ratio, change=change, method=Method.EXACT
    )


def _mean(values: Iterable[float | None]) -> float | None:
    """None unless there are values, and all are known."""
    listed = list(values)
    known = [value for value in listed if value]
    return round(geometric_mean(known), 4) if known and known == listed else None
