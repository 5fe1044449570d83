"""The verify stage: gathers the comparisons of every output of every data set."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from zoo_checker.errors import IreeFailure, NotChecked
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

    def add(self, actual: Sequence[Tensor], data: DataSet, random: Mapping[int, str]) -> bool:
        """True if this data set matches."""
        self.data_sets += 1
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

    def matches(
        self, outputs: Sequence[Tensor], expected: Sequence[Tensor], random: Mapping[int, str]
    ) -> bool:
        """Judges others' outputs by the same rules, and records nothing."""
        compared = self._compare(outputs, DataSet("", (), tuple(expected)), random)
        return not any(comparison.mismatch for comparison, _ in compared)

    @property
    def second_opinion(self) -> SecondOpinion | None:
        """One data set in which IREE may be at fault is enough to hold it so."""
        order = ("reference", "neither", "unavailable", "iree")
        return min(self.opinions, key=order.index, default=None)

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
            # Integers here are indices, of which a neighbour is no nearer than any other.
            bounds = replace(self.bounds_for(expected.dtype), integer=0)
            name = f"post-processed {position if position < len(pairs) - 1 else 'count'}"
            yield compare(got, expected, bounds, data_set=data_set, output=name), bounds

    def require_match(self, case: CaseId, operators: Sequence[str]) -> None:
        if self.mismatches:
            worst = worst_of(self.mismatches)
            signature = mismatch_signature(worst.aspect, case, operators)
            if self.second_opinion is SecondOpinion.IREE:
                signature = f"suspect reference: {signature.removeprefix('wrong ')}"
            message = f"output {worst.output!r} of {worst.data_set}: {worst.summary}"
            raise IreeFailure(Cause.MISMATCH, signature, message, mismatch=worst)


def _explanation(mismatch: Mismatch, bounds: Bounds) -> list[str]:
    lines = [f"{mismatch.data_set}, output {mismatch.output!r}: {mismatch.summary}"]
    if mismatch.passing_int_tolerance is not None:
        lines.append(f"  allowed: a difference of {bounds.integer}")
    elif mismatch.worst:
        lines.append(f"  allowed: rtol {bounds.rtol:g}, atol {bounds.atol:g}")
    return lines + [f"  {element}" for element in mismatch.worst]
