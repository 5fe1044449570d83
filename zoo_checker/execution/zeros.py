"""Withholds a pass that an answer of zeros would have earned too. It never fails IREE."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from zoo_checker.errors import NotChecked
from zoo_checker.execution.rounding import FAR_BEYOND, Finding, RoundingJudge
from zoo_checker.execution.verdict import Verdict
from zoo_checker.results import Reason
from zoo_checker.verification.compare import outside
from zoo_checker.verification.rounding import (
    is_tiny,
    is_within_rounding,
    tighter_than_zeros,
    wider_up_to_zeros,
)
from zoo_checker.verification.spread import MARGIN
from zoo_checker.verification.tensors import DataSet, Tensor
from zoo_checker.verification.tolerance import SHARE_OF_THE_PEAK, Bounds

_TINY_OUTPUT = "zeros would match {!r}, or nearly, so it is held to a quarter of its size"
_TINY_RESULT = "zeros would match a post-processed result, so {!r} is held to its own tolerance"
# Any arithmetic, comparison or conversion raises on it.
_POISON = Decimal("sNaN")


@dataclass(frozen=True)
class GuardAgainstZeros:
    judge: RoundingJudge
    verdict: Verdict
    # The outputs whose atol is still the default, though their rtol may have been set.
    guarded: Collection[int]

    def doubt(self, data: DataSet, actual: Sequence[Tensor]) -> Finding | None:
        """Where zeros would match an output, the answer must be nearer than they are."""
        for n, bounds in self._held(data, actual).items():
            got, wanted, name = actual[n], data.outputs[n], self.verdict.outputs[n].name
            why = (_TINY_RESULT if bounds == self.judge.bounds[n] else _TINY_OUTPUT).format(name)
            self.judge.bench.note(f"{why}, or to its rounding")
            if not outside(got, wanted, bounds).any():
                continue
            spreads = self.judge.measure(data).spreads
            if not (spreads and is_within_rounding(got, wanted, bounds, spreads[n], FAR_BEYOND)):
                return Finding(undecided=why, advice="Set --atol to judge it by that")
        return None

    def atols_beyond_doubt(self, data: DataSet) -> dict[int, float]:
        """For each output that is held: no answer that is further off passes."""
        held = self._held(data)
        spreads = self.judge.measure(data).spreads if held else None
        return {
            n: max(bounds.atol, FAR_BEYOND * MARGIN * spreads[n].largest if spreads else 0)
            for n, bounds in held.items()
        }

    def _held(self, data: DataSet, actual: Sequence[Tensor] = ()) -> dict[int, Bounds]:
        """Returns the outputs of which the usual comparison says too little, with their bounds.

        It may leave out those in which `actual` meets these, to spare the post-processing.
        """
        random, usual = self.judge.model.random_outputs(data), self.judge.bounds
        ours = [n for n in self.guarded if n not in random]
        tight = {n: one for n in ours if (one := tighter_than_zeros(data.outputs[n], usual[n]))}
        if not (ours and self.verdict.postprocess):
            return tight
        results = self.verdict.postprocess(data.outputs)
        if any(is_tiny(result, self.verdict.processed_bounds(result)) for result in results):
            # It may be only noise, and which outputs it is made from is not known.
            return {n: tight.get(n, usual[n]) for n in ours}
        wide = {n: tight.get(n) or wider_up_to_zeros(data.outputs[n], usual[n]) for n in ours}
        off = [n for n in ours if not actual or outside(actual[n], data.outputs[n], wide[n]).any()]
        return {n: wide[n] for n in Postprocessing(self.verdict, data.outputs, results).hiding(off)}


@dataclass(frozen=True)
class Postprocessing:
    """Tries a case's post-processing with other outputs than the expected ones."""

    verdict: Verdict
    outputs: Sequence[Tensor]
    results: Sequence[Tensor]

    def hiding(self, positions: Sequence[int]) -> list[int]:
        """Returns those that it reads, but in which zeros get through: alone, or with others."""
        read = list(filter(self._reads, positions))
        groups = {tuple(read), tuple(range(len(self.outputs)))} if read else set()
        if any(self._passes_zeros(group) for group in groups if group[1:]):
            return read
        return [n for n in read if self._passes_zeros([n])]

    def _passes_zeros(self, positions: Sequence[int]) -> bool:
        def nearly(expected: Tensor) -> Bounds:
            bounds = self.verdict.processed_bounds(expected)
            return bounds.allowing(bounds.atol / SHARE_OF_THE_PEAK)

        return self._is_alike({n: np.zeros_like(self.outputs[n]) for n in positions}, nearly)

    def _reads(self, position: int) -> bool:
        """Other numbers would not show it: many give a best index of 0, or an empty mask."""
        poisoned = np.full(self.outputs[position].shape, _POISON)
        return not self._is_alike({position: poisoned}, lambda _: Bounds(0, 0))

    def _is_alike(self, others: dict[int, Tensor], bounds_for: Callable[[Tensor], Bounds]) -> bool:
        assert self.verdict.postprocess
        try:
            made = self.verdict.postprocess([others.get(n, x) for n, x in enumerate(self.outputs)])
        except NotChecked as problem:
            if problem.reason is not Reason.DATA:
                raise
            return False
        if [(x.shape, x.dtype) for x in made] != [(x.shape, x.dtype) for x in self.results]:
            return False
        pairs = zip(made, self.results, strict=True)
        return not any(outside(got, wanted, bounds_for(wanted)).any() for got, wanted in pairs)
