"""Finds out whether rounding explains an answer that missed its tolerance.

| The error, beside the model's sensitivity | Then                                         |
|-------------------------------------------|----------------------------------------------|
| within it, and it is too small to hide in | passes                                       |
| far beyond it                             | is wrong                                     |
| anything else, or the model has steps     | is judged piece by piece, if that can be done |
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from msgspec import structs

from zoo_checker.config.settings import Tolerance
from zoo_checker.errors import TRY_OTHER_INPUTS, IreeFailure, NoAnswer, NotChecked
from zoo_checker.execution.case_data import CaseData
from zoo_checker.execution.instrumented import Instrumented, remove_instrumented
from zoo_checker.frontends.model import Model, Piece, Sensitivity
from zoo_checker.results import Reason, Rounding, Target
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.compare import compare
from zoo_checker.verification.rounding import (
    differs_on_an_edge,
    is_sound_piece,
    is_within_rounding,
    relative_error,
    two_digits,
)
from zoo_checker.verification.spread import MARGIN, Spread, distance
from zoo_checker.verification.tensors import DataSet, Tensor, excused, is_exact
from zoo_checker.verification.tolerance import Bounds, leaves_room_for_rounding, usual_bounds

# A bound of up to this share of an output is too small for a fault to hide in.
_MOST_TRUSTED_SHARE = 0.02
# So many times the bound is a fault, without a look at the pieces.
FAR_BEYOND = 6
# Where the sensitivity is unknown: no model in 8 or 16 bits is moved by more than this share.
_MOST_COARSE_ROUNDING = 0.25


@dataclass(frozen=True)
class Finding:
    is_rounding: bool = False
    # Why neither way can tell.
    undecided: str | None = None
    figures: Rounding | None = None
    wrong_piece: Piece | None = None
    # Whether only that piece shows the fault, since the outputs are within their rounding.
    is_hidden: bool = False
    # For an undecided one.
    advice: str = "Set --rtol and --atol to judge it by those alone"

    @property
    def is_fault(self) -> bool:
        return not (self.is_rounding or self.undecided)


@dataclass
class RoundingJudge:
    """For one case. It compiles at most one more module, whatever the number of data sets."""

    data: CaseData
    bounds: Sequence[Bounds]
    # For each output: False where a user's or the case's own tolerance decides alone.
    may_round: Sequence[bool]
    target: Target
    bench: Workbench
    # False where stored outputs say what the model means, also beyond what ONNX defines.
    excuses_undefined: bool = False
    # Both are shared with the judges that are derived from this one. The first has the last
    # data set's, the second at most one.
    _measured: dict[str, Sensitivity] = field(default_factory=dict)
    _built: list[Instrumented | IreeFailure | NotChecked] = field(default_factory=list)

    @property
    def model(self) -> Model:
        return self.data.model

    def of(self, data: DataSet) -> "RoundingJudge":
        """Returns the judge for this data set."""
        return self._of_extra_sets if data.is_extra else self

    @cached_property
    def _of_extra_sets(self) -> "RoundingJudge":
        """A tolerance was chosen for the usual inputs, so others get room for their scale."""
        types = [slot.dtype for slot in self.model.interface.outputs]
        rows = list(zip(self.bounds, self.may_round, types, strict=True))
        bounds = [one if may else one.for_any_scale(dtype) for one, may, dtype in rows]
        may_round = [
            may or leaves_room_for_rounding(dtype, Tolerance(integer=one.integer), Tolerance())
            for one, may, dtype in rows
        ]
        is_same = (bounds, may_round) == (list(self.bounds), list(self.may_round))
        return self if is_same else replace(self, bounds=bounds, may_round=may_round)

    @cached_property
    def by_default(self) -> "RoundingJudge":
        """The judge, had nobody set a tolerance finer than the default."""
        rows = zip(self.bounds, self.model.interface.outputs, strict=True)
        bounds = [one.at_least_the_default(slot.dtype) for one, slot in rows]
        return self if bounds == list(self.bounds) else replace(self, bounds=bounds)

    def sensitivity(self, data: DataSet) -> Sensitivity:
        """Unknown where it may excuse no miss."""
        may_excuse = any(self.may_round) and not self.model.postprocess
        return self.measure(data) if may_excuse else Sensitivity(None)

    def measure(self, data: DataSet) -> Sensitivity:
        if data.name not in self._measured:
            self._measured.clear()
            try:
                self._measured[data.name] = self.model.sensitivity(data, self.bench)
            except NoAnswer as problem:
                self._measured[data.name] = Sensitivity(None, trouble=str(problem))
        return self._measured[data.name]

    def is_trusted(self, position: int, sensitivity: Sensitivity) -> bool:
        """Whether the bound on this output is too small for a fault to hide in."""
        if sensitivity.spreads is None or position in sensitivity.behind_steps:
            return False
        most = max(_MOST_TRUSTED_SHARE, 2 * self.bounds[position].rtol)
        return MARGIN * sensitivity.spreads[position].share <= most

    def agree(
        self, data: DataSet, one: Sequence[Tensor], other: Sequence[Tensor], slack: float = 1
    ) -> bool:
        """Whether two answers to `data` differ by no more than rounding could make them."""
        spreads = self.sensitivity(data).spreads
        return spreads is not None and all(
            self.may_round[n]
            and is_within_rounding(one[n], other[n], self.bounds[n], spreads[n], slack)
            for n in self._differing(data, one, other)
        )

    def judge(self, data: DataSet, actual: Sequence[Tensor]) -> Finding:
        wrong = self._differing(data, actual, data.outputs)
        if not all(self.may_round[n] and actual[n].dtype == data.outputs[n].dtype for n in wrong):
            return Finding()
        if self.model.postprocess and not wrong and self._matches_as_usual(data, actual):
            tie = (
                "the outputs match before post-processing, which may have met a tie or tiny values"
            )
            advice = "Give it inputs without ties, or for tiny values an --atol of their scale"
            return Finding(undecided=tie, advice=advice)
        sensitivity = self.sensitivity(data)
        if (spreads := sensitivity.spreads) is None:
            return _without_a_measure(sensitivity, [(actual[n], data.outputs[n]) for n in wrong])
        if reshaped := [n for n in wrong if actual[n].shape != data.outputs[n].shape]:
            is_unstable = all(spreads[n].changes_shape for n in reshaped)
            why = "it changes the output's very shape" if is_unstable else None
            return Finding(undecided=why, advice=TRY_OTHER_INPUTS)
        rows = [(actual[n], data.outputs[n], self.bounds[n], spreads[n]) for n in wrong]
        beyond = [row for row in rows if not is_within_rounding(*row)]
        if beyond and all(differs_on_an_edge(*row) for row in beyond):
            return Finding(
                undecided="it decides which elements are finite", advice=TRY_OTHER_INPUTS
            )

        gravest = max(wrong, key=lambda n: relative_error(actual[n], data.outputs[n]))
        figures = _figures(actual[gravest], data.outputs[gravest], spreads[gravest])
        is_within = not beyond
        is_trusted = all(self.is_trusted(n, sensitivity) for n in wrong)
        smooth = [n for n in wrong if n not in sensitivity.behind_steps]
        if is_within and is_trusted and not sensitivity.behind_steps:
            return Finding(is_rounding=True, figures=figures)
        if not all(
            is_within_rounding(actual[n], data.outputs[n], self.bounds[n], spreads[n], FAR_BEYOND)
            for n in smooth
        ):
            return Finding(figures=figures)

        finding = self._by_pieces(data, actual, figures)
        # An index that flips is beyond any bound, unless a sample happened to flip it too.
        may_have_flipped = not smooth and all(is_exact(actual[n].dtype) for n in wrong)
        if finding.undecided and (is_trusted if is_within else not may_have_flipped):
            return Finding(is_rounding=is_within, figures=figures)
        return replace(finding, is_hidden=bool(finding.wrong_piece) and is_within)

    def _by_pieces(self, data: DataSet, actual: Sequence[Tensor], figures: Rounding) -> Finding:
        """Lets the reference compute each piece from IREE's own values, so no error adds up."""
        try:
            built, values, spreads = self._shown_values(data, actual)
        except (IreeFailure, NotChecked) as problem:
            why = problem.message if isinstance(problem, IreeFailure) else problem
            return Finding(undecided=f"its pieces cannot be checked: {why}", figures=figures)

        pieces, names = built.cut.pieces, [slot.name for slot in self.model.interface.outputs]
        wrong = {names[n] for n in self._differing(data, actual, data.outputs)}
        if not wrong <= {piece.value for piece in pieces}:
            # An input or a constant that is an output too is not rounded at all.
            return Finding(figures=figures)

        doubts = []
        undefined = cache(lambda: built.undefined(data) if self.excuses_undefined else {})
        largest, figures = 0.0, structs.replace(figures, pieces=len(pieces))
        for piece, spread in zip(pieces, spreads, strict=True):
            value, where = values[piece.value], f"the piece that ends at {piece.description}"
            is_sound = is_sound_piece(value, spread, is_quantized=piece.is_quantized)
            if is_sound is False and piece.value in undefined():
                doubts.append(f"{where} differs where ONNX defines no answer")
                value = excused(value, spread.reference, undefined()[piece.value])
                is_sound = is_sound_piece(value, spread, is_quantized=piece.is_quantized)
            error = relative_error(value, spread.reference)
            if is_sound is None:
                doubts.append(f"even {where} is too sensitive")
            elif not is_sound:
                named = {"piece_error": two_digits(error), "wrong_piece": piece.description}
                return Finding(figures=structs.replace(figures, **named), wrong_piece=piece)
            largest = max(largest, error)
        figures = structs.replace(figures, piece_error=two_digits(largest))
        if doubts:
            return Finding(undecided=doubts[0], figures=figures)

        # More outputs can change what the compiler fuses, and with that a fault.
        if self._differing(data, actual, [values[name] for name in names]):
            why = "its pieces are sound, but with inner values shown the module answers otherwise"
            return Finding(undecided=why, figures=figures)
        references = [spread.reference for spread in self.sensitivity(data).spreads or ()]
        # Sound pieces do not make up for stored outputs that the model cannot give.
        fits = not self.data.outputs_are_stored or self.agree(data, references, data.outputs)
        return Finding(is_rounding=fits, figures=figures)

    def _shown_values(
        self, data: DataSet, actual: Sequence[Tensor]
    ) -> tuple[Instrumented, dict[str, Tensor], Sequence[Spread]]:
        """Returns the module, IREE's values by name, and the reference's result for each piece."""
        if self.model.random_outputs(data):
            raise NotChecked(Reason.UNSUPPORTED, "some of them are random")
        built = self._instrumented()
        values = built.values(data, actual)
        return built, values, built.cut.references(values, built.bench)

    def _instrumented(self) -> Instrumented:
        """Raises IreeFailure or NotChecked, the same each time."""
        if not self._built:
            try:
                self._built.append(Instrumented.build(self.data, self.target, self.bench))
            except (IreeFailure, NotChecked) as problem:
                self._built.append(problem)
        if isinstance(built := self._built[0], Exception):
            raise built
        return built

    def clear(self) -> None:
        self._built.clear()
        remove_instrumented(self.bench)

    def _matches_as_usual(self, data: DataSet, actual: Sequence[Tensor]) -> bool:
        usual = [usual_bounds(slot.dtype) for slot in self.model.interface.outputs]
        return not replace(self, bounds=usual)._differing(data, actual, data.outputs)

    def _differing(
        self, data: DataSet, one: Sequence[Tensor], other: Sequence[Tensor]
    ) -> Collection[int]:
        """The positions of the outputs that miss their tolerance."""
        random = self.model.random_outputs(data)
        return [
            n
            for n, bounds in enumerate(self.bounds)
            if compare(
                one[n], other[n], None if n in random else bounds, data_set="", output=""
            ).mismatch
        ]


def _without_a_measure(sensitivity: Sensitivity, pairs: Sequence[tuple[Tensor, Tensor]]) -> Finding:
    if not all(relative_error(*pair) <= _MOST_COARSE_ROUNDING for pair in pairs):
        return Finding()
    if sensitivity.trouble:
        why = f"its sensitivity was not measured, as {sensitivity.trouble}"
        return Finding(undecided=why, advice="Give it more time or memory")
    if sensitivity.behind_steps or sensitivity.is_narrow:
        return Finding(undecided="the reference cannot run it, to measure its sensitivity")
    return Finding()


def _figures(actual: Tensor, expected: Tensor, spread: Spread) -> Rounding:
    return Rounding(
        error=two_digits(relative_error(actual, expected)),
        noise=two_digits(spread.share) or 0,
        max_error=two_digits(float(distance(actual, expected).max(initial=0))),
        max_noise=two_digits(spread.largest) or 0,
    )
