"""The data sets of a model that has none: generated inputs, in sizes that its reference can run."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from zoo_checker.config.settings import Settings
from zoo_checker.errors import InputsRejected, NotChecked
from zoo_checker.frontends.model import Model
from zoo_checker.results import Reason
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.blanks import Blanks
from zoo_checker.verification.generate import generate_inputs, has_structure
from zoo_checker.verification.given import given_inputs, sizes_fixed_by
from zoo_checker.verification.sizes import CHOICES, SMALLEST, Sizes, concrete_shape, named_sizes
from zoo_checker.verification.tensors import DataSet, Shapes, Tensor, is_exact
from zoo_checker.verification.variations import variations

# In the digest of each case whose sizes or masks we choose. Raise it when those choices change.
_STRUCTURE_RECIPE = "structure 1"
# For a choice of sizes that is ours, beyond the elements of the smallest choice.
_MOST_EXTRA_ELEMENTS = 1 << 24
_NAME = "generated inputs"


@dataclass(frozen=True)
class GeneratedData:
    model: Model
    given: dict[str, Tensor]
    # The sizes to try, in order.
    choices: list[Sizes]
    # How many of them are to run.
    wanted: int = 2
    # Filled as the reference accepts them.
    accepted: list[Sizes] = field(default_factory=list)

    @staticmethod
    def plan(model: Model, settings: Settings) -> "GeneratedData":
        slots = model.interface.inputs
        given = given_inputs(slots, settings.inputs)
        asked = sizes_fixed_by(given, slots, settings.dimensions)

        def elements(sizes: Sizes) -> int:
            return sum(math.prod(concrete_shape(slot, sizes)) for slot in slots)

        most = elements(named_sizes(slots, asked, SMALLEST)) + _MOST_EXTRA_ELEMENTS
        choices: list[Sizes] = []
        for sizes in (named_sizes(slots, asked, choice) for choice in CHOICES):
            if sizes not in choices and elements(sizes) <= most:
                choices.append(sizes)
        return GeneratedData(model, given, choices, wanted=1 if settings.static else 2)

    @property
    def recipe(self) -> list[str]:
        """What the digest must cover besides the seed. Nothing, for plain inputs of fixed sizes."""
        parts = [
            f"{name} {tensor.shape} {hashlib.sha256(tensor.tobytes()).hexdigest()}"
            for name, tensor in self.given.items()
        ]
        if len(self.choices) > 1 or any(map(has_structure, self.model.interface.inputs)):
            parts.append(_STRUCTURE_RECIPE)
        return parts

    def shapes(self, sizes: Sizes) -> Shapes:
        return [concrete_shape(slot, sizes) for slot in self.model.interface.inputs]

    def settled(self, bench: Workbench) -> "GeneratedData":
        """Keeps one choice, for --static: the first that the reference accepts, if there is one."""
        try:
            next(self.data_sets(bench))
        except InputsRejected:
            raise
        except NotChecked:
            # Without a reference the model can still be compiled.
            return replace(self, choices=self.choices[:1])
        return replace(self, choices=self.accepted[:1], accepted=[])

    def data_sets(self, bench: Workbench) -> Iterator[DataSet]:
        self.accepted.clear()
        rejections: list[InputsRejected] = []
        blanks = Blanks()
        for data_set in islice(self._accepted_sets(bench, rejections), self.wanted):
            blanks.add(data_set.outputs)
            yield data_set
        if not self.accepted:
            raise self._no_sizes(rejections[0])
        if len(self.accepted) < min(self.wanted, len(self.choices)):
            bench.note("it ran on one shape only, as the reference rejects the others; see --dim")
        yield from self._extra_sets(blanks, bench)

    def first_inputs(self) -> DataSet:
        """For a model that the reference cannot run."""
        return DataSet(_NAME, self._inputs(self.choices[0]), ())

    def _accepted_sets(
        self, bench: Workbench, rejections: list[InputsRejected]
    ) -> Iterator[DataSet]:
        for sizes in self.choices:
            inputs = self._inputs(sizes)
            try:
                outputs = self.model.reference_outputs(inputs, bench)
                if sizes:
                    self.model.doubt_the_sizes(self.shapes(sizes), bench)
            except InputsRejected as rejection:
                rejections.append(rejection)
                continue
            self.accepted.append(sizes)
            name = f"{_NAME} {len(self.accepted)}" if self.accepted[1:] else _NAME
            yield DataSet(name, inputs, outputs)

    def _extra_sets(self, blanks: Blanks, bench: Workbench) -> Iterator[DataSet]:
        slots = self.model.interface.inputs
        if not blanks and not any(
            slot.dtype is not None and is_exact(slot.dtype) for slot in slots
        ):
            # Nothing would vary, and large inputs take seconds to draw.
            return
        usual = self._inputs(self.accepted[0])
        for one in variations(slots, usual, self.given, with_other_ranges=bool(blanks)):
            if one.is_for_blank_outputs and not blanks:
                break
            name = f"{_NAME} {one.name}"
            try:
                outputs = self.model.reference_outputs(one.inputs, bench)
            except NotChecked as problem:
                if problem.reason is not Reason.REFERENCE:
                    raise
                if not one.is_for_blank_outputs:
                    bench.note(f"the reference has no answer for {name}, so they were not tried")
                continue
            if one.is_for_blank_outputs and not blanks.are_filled_by(outputs):
                continue
            blanks.add(outputs)
            yield DataSet(name, one.inputs, outputs, is_extra=True)
        for position, why in blanks.worth_a_note():
            name = self.model.interface.outputs[position].name
            bench.note(f"{name!r} is {why} for these inputs, and so shows little; see --input")

    def _inputs(self, sizes: Sizes) -> tuple[Tensor, ...]:
        return generate_inputs(self.model.interface.inputs, sizes, self.given)

    def _no_sizes(self, first: InputsRejected) -> InputsRejected:
        sizes = ", ".join(f"{name}={size}" for name, size in self.choices[0].items())
        others = f", nor do {len(self.choices) - 1} other choices" if self.choices[1:] else ""
        advice = (
            f"{sizes} does not do{others}. Set sizes with --dim NAME=SIZE, or" if sizes else "Set"
        )
        return InputsRejected(first.reason, f"{first}. {advice} values with --input NAME=VALUE")
