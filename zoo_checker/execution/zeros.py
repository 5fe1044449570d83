"""Withholds a pass that an answer of zeros would have earned too. It never fails IREE."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from zoo_checker.errors import NotChecked
from zoo_checker.execution.rounding import FAR_BEYOND, Finding, RoundingJudge
from zoo_checker.execution.verdict import Verdict
from zoo_checker.verification.compare import outside
from zoo_checker.verification.rounding import is_tiny, is_within_rounding, tighter_than_zeros
from zoo_checker.verification.spread import MARGIN
from zoo_checker.verification.tensors import DataSet, Tensor
from zoo_checker.verification.tolerance import SHARE_OF_THE_PEAK, Bounds

_TINY_OUTPUT = "zeros would match {!r}, or nearly, so it is held to a quarter of its size"
_TINY_RESULT = "zeros would match a post-processed result, so {!r} is held to its own tolerance"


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
        every = {n: tight.get(n, usual[n]) for n in ours}
        results = self.verdict.postprocess(data.outputs)
        if any(is_tiny(result, self.verdict.processed_bounds(result)) for result in results):
            # It may be only noise, and which outputs it is made from is not known.
            return every
        return {
            n: bounds
            for n, bounds in every.items()
            if (not actual or outside(actual[n], data.outputs[n], bounds).any())
            and self._hides_zeros(n, data, results)
        }

    def _hides_zeros(self, position: int, data: DataSet, results: Sequence[Tensor]) -> bool:
        """Whether the post-processing uses this output, and yet zeros in it nearly match."""
        assert self.verdict.postprocess
        outputs = [np.zeros_like(x) if n == position else x for n, x in enumerate(data.outputs)]
        try:
            others = self.verdict.postprocess(outputs)
        except NotChecked:
            return False
        if [(x.shape, x.dtype) for x in others] != [(x.shape, x.dtype) for x in results]:
            return False
        pairs = list(zip(others, results, strict=True))
        is_used = any(outside(*pair, Bounds(0, 0)).any() for pair in pairs)
        return is_used and all(self._nearly_matches(*pair) for pair in pairs)

    def _nearly_matches(self, actual: Tensor, expected: Tensor) -> bool:
        bounds = self.verdict.processed_bounds(expected)
        return not outside(actual, expected, bounds.allowing(bounds.atol / SHARE_OF_THE_PEAK)).any()
