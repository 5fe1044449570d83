"""The verify stage: gathers the comparisons of every output of every data set."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from zoo_checker.errors import IreeFailure, NotChecked
from zoo_checker.execution.rounding import Finding
from zoo_checker.frontends.exchange import proves_nothing
from zoo_checker.results import CaseId, Cause, Mismatch, Reason, SecondOpinion, Verified
from zoo_checker.toolchain.signatures import mismatch_signature
from zoo_checker.verification.compare import Comparison, compare, worst_of
from zoo_checker.verification.tensors import DataSet, Slot, Tensor
from zoo_checker.verification.tolerance import Bounds


@dataclass(frozen=True)
class Compared:
    """The outputs of one data set, each with the bounds that it was held to."""

    data_set: str
    outputs: Sequence[tuple[Comparison, Bounds]]
    has_random_outputs: bool
    is_extra: bool = False

    @property
    def matches(self) -> bool:
        return not any(one.mismatch for one, _ in self.outputs)


@dataclass
class Verdict:
    outputs: Sequence[Slot]
    bounds: Sequence[Bounds]
    bounds_for: Callable[[np.dtype[Any]], Bounds]
    # With one, the outputs themselves are held only to their shapes and types.
    postprocess: Callable[[Sequence[Tensor]], Sequence[Tensor]] | None = None
    data_sets: int = 0
    verified: Verified = Verified.VALUES
    max_abs_error: float | None = None
    tolerance_used: float | None = None
    mismatches: list[Mismatch] = field(default_factory=list)
    opinions: list[SecondOpinion] = field(default_factory=list)
    log: list[str] = field(default_factory=list)
    # By the names of the data sets that missed their tolerance.
    opinion_on: dict[str, SecondOpinion] = field(default_factory=dict)
    findings: dict[str, Finding] = field(default_factory=dict)
    # Whether one of them is on a data set that is not extra.
    has_usual_finding: bool = False

    def compare(
        self,
        actual: Sequence[Tensor],
        data: DataSet,
        random: Mapping[int, str],
        bounds: Sequence[Bounds] = (),
    ) -> Compared:
        """Records nothing. `bounds` take the place of its own."""
        outputs = list(self._compare(actual, data, random, bounds or self.bounds))
        return Compared(data.name, outputs, bool(random), data.is_extra)

    def matches_by_default(
        self,
        actual: Sequence[Tensor],
        data: DataSet,
        random: Mapping[int, str],
        bounds: Sequence[Bounds],
    ) -> bool:
        """Whether it does within `bounds`, or if post-processed, within at least the default."""
        lenient = replace(
            self, bounds_for=lambda dtype: self.bounds_for(dtype).at_least_the_default(dtype)
        )
        return lenient.compare(actual, data, random, bounds).matches

    def record(self, compared: Compared, finding: Finding | None = None) -> None:
        """The data set's mismatches count, unless the finding is that they may be rounding."""
        self.data_sets += 1
        if compared.has_random_outputs:
            self.verified = Verified.SHAPES
        is_excused = finding is not None and not finding.is_fault
        # History follows the figures of a pass, also from before there were extra sets.
        has_figures = not compared.is_extra or not (compared.matches or is_excused)
        for one, bounds in compared.outputs:
            if has_figures and one.max_abs_error is not None:
                self.max_abs_error = max(self.max_abs_error or 0.0, one.max_abs_error)
            if has_figures and one.tolerance_used is not None:
                self.tolerance_used = max(self.tolerance_used or 0.0, one.tolerance_used)
            if one.mismatch:
                self.mismatches += [] if is_excused else [one.mismatch]
                self.log += _explanation(one.mismatch, bounds)
        if finding:
            self.findings[compared.data_set] = finding
            self.has_usual_finding |= not compared.is_extra
            if is_excused:
                why = "may be rounding" if finding.undecided else "is rounding"
                self.log.append(f"{compared.data_set}: the difference {why}")

    @property
    def worst(self) -> Mismatch | None:
        """The gravest of those in which IREE may be at fault, else of all."""
        opinion_on = self.opinion_on.get
        own = [one for one in self.mismatches if opinion_on(one.data_set) is not SecondOpinion.IREE]
        return worst_of(self.mismatches, own) if self.mismatches else None

    @property
    def finding(self) -> Finding | None:
        """On the worst mismatch; with none, an undecided one, else that with the largest error."""
        if worst := self.worst:
            return self.findings.get(worst.data_set)
        return max(
            self.findings.values(),
            key=lambda one: (bool(one.undecided), (one.figures and one.figures.error) or 0),
            default=None,
        )

    @property
    def second_opinion(self) -> SecondOpinion | None:
        """On the data set of the worst mismatch; else of `opinions`, the least in IREE's favour."""
        order = ("reference", "neither", "unavailable", "iree")
        on_the_worst = self.opinion_on.get(worst.data_set) if (worst := self.worst) else None
        return on_the_worst or min(self.opinions, key=order.index, default=None)

    def _compare(
        self,
        actual: Sequence[Tensor],
        data: DataSet,
        random: Mapping[int, str],
        all_bounds: Sequence[Bounds],
    ) -> Iterator[tuple[Comparison, Bounds]]:
        rows = zip(self.outputs, all_bounds, actual, data.outputs, strict=True)
        is_well_shaped = True
        for position, (slot, bounds, got, expected) in enumerate(rows):
            by_value = None if position in random or self.postprocess else bounds
            compared = compare(got, expected, by_value, data_set=data.name, output=slot.name)
            is_well_shaped &= not compared.mismatch
            yield compared, bounds
        if self.postprocess and is_well_shaped:
            if random:
                raise NotChecked(Reason.UNSUPPORTED, "random outputs cannot be post-processed")
            yield from self._compare_processed(
                self.postprocess(actual), self.postprocess(data.outputs), data
            )

    def _compare_processed(
        self, actual: Sequence[Tensor], wanted: Sequence[Tensor], data: DataSet
    ) -> Iterator[tuple[Comparison, Bounds]]:
        if nothing := proves_nothing(wanted):
            raise NotChecked(Reason.DATA, f"post-processing leaves only {nothing} to compare with")
        # Their number is compared too, as if it were the last of them.
        pairs = [*zip(actual, wanted, strict=False), (np.array(len(actual)), np.array(len(wanted)))]
        for position, (got, expected) in enumerate(pairs):
            bounds = self.processed_bounds(expected, is_extra=data.is_extra)
            name = f"post-processed {position if position < len(pairs) - 1 else 'count'}"
            yield compare(got, expected, bounds, data_set=data.name, output=name), bounds

    def processed_bounds(self, expected: Tensor, *, is_extra: bool = False) -> Bounds:
        """Integers here are indices, of which a neighbour is no nearer than any other."""
        bounds = replace(self.bounds_for(expected.dtype), integer=0)
        return bounds.for_any_scale(expected.dtype) if is_extra else bounds

    def require_match(self, case: CaseId, operators: Sequence[str]) -> None:
        finding = self.finding
        if worst := self.worst:
            signature = mismatch_signature(worst.aspect, case, operators)
            if self.second_opinion is SecondOpinion.IREE:
                signature = f"suspect reference: {signature.removeprefix('wrong ')}"
            message = f"output {worst.output!r} of {worst.data_set}: {worst.summary}"
            if worst.others:
                message += f" (the gravest of {worst.others + 1} wrong outputs)"
            if finding and finding.wrong_piece:
                message += f"; the first wrong piece ends at {finding.wrong_piece.description}"
            raise IreeFailure(Cause.MISMATCH, signature, message, mismatch=worst)
        if finding and finding.undecided:
            raise NotChecked(
                Reason.REFERENCE,
                "its answer differs, and rounding may be the cause or may hide a fault: "
                f"{finding.undecided}. {finding.advice}",
            )

    # Released names.
    def add(self, actual: Sequence[Tensor], data: DataSet, random: Mapping[int, str]) -> bool:
        """Compares and records. True if this data set matches."""
        self.record(compared := self.compare(actual, data, random))
        return compared.matches

    def matches(
        self, outputs: Sequence[Tensor], expected: Sequence[Tensor], random: Mapping[int, str]
    ) -> bool:
        """Judges others' outputs by the same rules, and records nothing."""
        return self.compare(outputs, DataSet("", (), tuple(expected)), random).matches


def _explanation(mismatch: Mismatch, bounds: Bounds) -> list[str]:
    lines = [f"{mismatch.data_set}, output {mismatch.output!r}: {mismatch.summary}"]
    if mismatch.passing_int_tolerance is not None:
        lines.append(f"  allowed: a difference of {bounds.integer}")
    elif mismatch.worst:
        lines.append(f"  allowed: rtol {bounds.rtol:g}, atol {bounds.atol:g}")
    return lines + [f"  {element}" for element in mismatch.worst]
