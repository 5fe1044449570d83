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
    _figures_before: tuple[float | None, float | None] = field(default=(None, None), init=False)

    def add(self, actual: Sequence[Tensor], data: DataSet, random: Mapping[int, str]) -> bool:
        """True if this data set matches."""
        self.data_sets += 1
        self._figures_before = self.max_abs_error, self.tolerance_used
        if random:
            self.verified = Verified.SHAPES
        earlier = len(self.mismatches)
        for compared, bounds in self._compare(actual, data, random):
            if compared.max_abs_error is not None:
                self.max_abs_error = max(self.max_abs_error or 0.0, compared.max_abs_error)
            if compared.tolerance_used is not None:
                self.tolerance_used = max(self.tolerance_used or 0.0, compared.tolerance_used)
            if compared.mismatch:
                self.mismatches.append(compared.mismatch)
                self.log += _explanation(compared.mismatch, bounds)
        return len(self.mismatches) == earlier

    def consider(self, data_set: str, finding: Finding) -> None:
        """Takes back the mismatches of a data set, unless the finding is that they are faults."""
        self.findings[data_set] = finding
        if not finding.is_fault:
            why = "may be rounding" if finding.undecided else "is rounding"
            self._take_back(data_set, f"the difference {why}")

    def leave_out(self, data_set: str, why: str = "does not count") -> None:
        """Undoes the last `add`."""
        self.data_sets -= 1
        self.max_abs_error, self.tolerance_used = self._figures_before
        self._take_back(data_set, f"the answer {why}")

    def _take_back(self, data_set: str, why: str) -> None:
        self.mismatches = [one for one in self.mismatches if one.data_set != data_set]
        self.log.append(f"{data_set}: {why}")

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

    def matches(
        self, outputs: Sequence[Tensor], expected: Sequence[Tensor], random: Mapping[int, str]
    ) -> bool:
        """Judges others' outputs by the same rules, and records nothing."""
        compared = self._compare(outputs, DataSet("", (), tuple(expected)), random)
        return not any(comparison.mismatch for comparison, _ in compared)

    @property
    def second_opinion(self) -> SecondOpinion | None:
        """On the data set of the worst mismatch; else of `opinions`, the least in IREE's favour."""
        order = ("reference", "neither", "unavailable", "iree")
        on_the_worst = self.opinion_on.get(worst.data_set) if (worst := self.worst) else None
        return on_the_worst or min(self.opinions, key=order.index, default=None)

    def _compare(
        self, actual: Sequence[Tensor], data: DataSet, random: Mapping[int, str]
    ) -> Iterator[tuple[Comparison, Bounds]]:
        rows = zip(self.outputs, self.bounds, actual, data.outputs, strict=True)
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
                self.postprocess(actual), self.postprocess(data.outputs), data.name
            )

    def _compare_processed(
        self, actual: Sequence[Tensor], wanted: Sequence[Tensor], data_set: str
    ) -> Iterator[tuple[Comparison, Bounds]]:
        if nothing := proves_nothing(wanted):
            raise NotChecked(Reason.DATA, f"post-processing leaves only {nothing} to compare with")
        # Their number is compared too, as if it were the last of them.
        pairs = [*zip(actual, wanted, strict=False), (np.array(len(actual)), np.array(len(wanted)))]
        for position, (got, expected) in enumerate(pairs):
            bounds = self.processed_bounds(expected)
            name = f"post-processed {position if position < len(pairs) - 1 else 'count'}"
            yield compare(got, expected, bounds, data_set=data_set, output=name), bounds

    def processed_bounds(self, expected: Tensor) -> Bounds:
        """Integers here are indices, of which a neighbour is no nearer than any other."""
        return replace(self.bounds_for(expected.dtype), integer=0)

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
                "it misses its tolerance, and rounding may be the cause or may hide a fault: "
                f"{finding.undecided}. Set --rtol and --atol to judge it by those alone",
            )


def _explanation(mismatch: Mismatch, bounds: Bounds) -> list[str]:
    lines = [f"{mismatch.data_set}, output {mismatch.output!r}: {mismatch.summary}"]
    if mismatch.passing_int_tolerance is not None:
        lines.append(f"  allowed: a difference of {bounds.integer}")
    elif mismatch.worst:
        lines.append(f"  allowed: rtol {bounds.rtol:g}, atol {bounds.atol:g}")
    return lines + [f"  {element}" for element in mismatch.worst]
