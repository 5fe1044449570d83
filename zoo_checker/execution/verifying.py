"""Runs a compiled module on each data set, and holds its answers against the expected ones."""

import dataclasses
import time
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from zoo_checker.errors import TRY_OTHER_INPUTS, InputsRejected, IreeFailure, NoAnswer, NotChecked
from zoo_checker.execution.rounding import Finding, RoundingJudge
from zoo_checker.execution.verdict import Compared, Verdict
from zoo_checker.execution.zeros import GuardAgainstZeros
from zoo_checker.frontends.model import Answer, Imported
from zoo_checker.results import Cause, Reason, SecondOpinion, Stage, Target
from zoo_checker.sources.case import Case
from zoo_checker.toolchain.invoking import call_module
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.tensors import DataSet, Tensor, excused

_UNDEFINED = (
    "with {}, {} differs only where ONNX defines no answer: after a NaN in a maximum or the like, "
    "a cast to an integer that is too small, or the logarithm of a subnormal number. "
    f"{TRY_OTHER_INPUTS}"
)


class Verification:
    """The run and verify stages of one case. `update` is given fields of its result."""

    def __init__(
        self,
        case: Case,
        judge: RoundingJudge,
        verdict: Verdict,
        guard: GuardAgainstZeros,
        update: Callable[..., None],
    ) -> None:
        self.judge = judge
        self.verdict = verdict
        self.guard = guard
        self.last_data_set: str | None = None
        # IREE's answers that missed their tolerance, by data set.
        self.answers: dict[str, Sequence[Tensor]] = {}
        # For those of them that have undefined elements, a mask for each output.
        self.undefined: dict[str, Sequence[Tensor]] = {}
        self._rejections: dict[str, tuple[Stage, NotChecked]] = {}
        self._has_come_to_the_extra = False
        self._case = case
        self._data = judge.data
        self._update = update
        self._bench = judge.bench

    def run(self, target: Target, imported: Imported, *, verify: bool) -> list[str]:
        """Returns the command of the first call that counted, for a benchmark to repeat."""
        try:
            return self._run(target, imported, verify=verify)
        except IreeFailure:
            if self._has_come_to_the_extra:
                self._update(corrected=True)
            raise

    def _run(self, target: Target, imported: Imported, *, verify: bool) -> list[str]:
        calls = []
        bench, model = self._bench, self._data.model
        bench.stage = Stage.RUN
        self.judge.target = target
        target = replace(target, run_flags=(*target.run_flags, *model.run_flags))
        try:
            for number, data_set in enumerate(self.data_sets(bench)):
                self._describe(data_set)
                try:
                    call = call_module(bench, target, model.function, data_set, number)
                except IreeFailure as failure:
                    may_be_the_data = failure.cause in (Cause.DIAGNOSTIC, Cause.CRASH)
                    if may_be_the_data and self._is_left_out(data_set, failure):
                        continue
                    raise
                if not verify or self._verify(data_set, call.outputs, imported):
                    calls.append(call._replace(outputs=[]))
                bench.stage = Stage.RUN
        finally:
            self.judge.clear()
        if self._rejections and not self.verdict.data_sets:
            bench.stage, problem = next(iter(self._rejections.values()))
            raise problem
        for _, problem in self._rejections.values():
            bench.note(f"data set left out: {problem}")
        if verify:
            self._conclude()
        self._update(device_peak_memory=calls[0].device_peak_memory if calls else None)
        return calls[0].command if calls else []

    def data_sets(self, bench: Workbench) -> Iterator[DataSet]:
        """Yields those that have not been left out.

        Trouble with a later one must not erase a wrong answer to an earlier one.
        """
        try:
            yield from filter(self._counts, self._data.data_sets(bench))
        except NotChecked as problem:
            if not self.verdict.mismatches:
                raise
            bench.note(f"data set left out: {problem}")

    def compare(
        self, actual: Sequence[Tensor], expected: Sequence[Tensor], data_set: DataSet
    ) -> Compared:
        """By the rules for this data set. Records nothing."""
        random, bounds = self._data.model.random_outputs(data_set), self.judge.of(data_set).bounds
        data = dataclasses.replace(data_set, outputs=tuple(expected))
        return self.verdict.compare(actual, data, random, bounds)

    def _counts(self, data_set: DataSet) -> bool:
        others_fail = any(one.data_set != data_set.name for one in self.verdict.mismatches)
        return data_set.name not in self._rejections and not (data_set.is_extra and others_fail)

    def _is_left_out(self, data_set: DataSet, failure: IreeFailure) -> bool:
        """Asks whether the data with which IREE failed is itself at fault."""
        try:
            self._doubt_the_inputs(data_set)
            if failure.cause is Cause.DIAGNOSTIC and not self._case.vetted:
                self._data.model.doubt_the_refusal(failure.message, data_set, self._bench)
        except NotChecked as problem:
            self._leave_out(data_set, problem)
            return True
        return False

    def _doubt_the_inputs(self, data_set: DataSet) -> None:
        if not self._case.vetted:
            self._data.model.doubt_the_inputs(data_set, self._bench)

    def _leave_out(self, data_set: DataSet, problem: NotChecked) -> None:
        """Raises the problem if IREE may be at fault here, and the other sets could make a pass."""
        if not (isinstance(problem, InputsRejected) or self.verdict.mismatches):
            raise problem
        self._rejections[data_set.name] = self._bench.stage, problem
        if not data_set.is_extra:
            # Rules 1 would have let it decide the case.
            self._update(corrected=True)

    def _describe(self, data_set: DataSet) -> None:
        model, generated = self._data.model, self._data.generated
        self.last_data_set, self._has_come_to_the_extra = data_set.name, data_set.is_extra
        self._update(reference=self._data.reference)
        # After a wrong answer that rules 1 saw too, it decides nothing.
        if data_set.corrected and not self.verdict.mismatches:
            self._update(corrected=True)
        if generated:
            names = [slot.name for slot in model.interface.inputs]
            shapes = (
                dict(zip(names, generated.shapes(s), strict=True)) for s in generated.accepted
            )
            self._update(dimensions=generated.accepted[0], input_shapes=tuple(shapes))
        for operator in sorted(set(model.random_outputs(data_set).values())):
            self._bench.note(
                f"{operator} is random: what it feeds is compared by shape and type only"
            )

    def _verify(self, data_set: DataSet, actual: Sequence[Tensor], imported: Imported) -> bool:
        """Adds the data set to the verdict. False if it is left out."""
        bench, started = self._bench, time.monotonic()
        bench.stage = Stage.VERIFY
        try:
            actual, compared, finding = self._judged(data_set, actual)
            self._ask_again(data_set, actual, finding, imported)
        except (InputsRejected, NoAnswer) as problem:
            self._leave_out(data_set, problem)
            return False
        finally:
            bench.add_seconds(time.monotonic() - started)
        self.verdict.record(compared, finding)
        if finding:
            self.answers[data_set.name] = actual
        return True

    def _judged(
        self, data_set: DataSet, actual: Sequence[Tensor]
    ) -> tuple[Sequence[Tensor], Compared, Finding | None]:
        """Returns the answer as it counts, compared; and unless it simply matches, a finding.

        Raises InputsRejected if the data set can say nothing about IREE.
        """
        model, verdict = self._data.model, self.verdict
        compared, finding = self.compare(actual, data_set.outputs, data_set), None
        if not compared.matches:
            # IREE may run inputs that no runtime should take.
            if self._data.outputs_are_stored:
                self._doubt_the_inputs(data_set)
            finding = self._finding_on(data_set, actual)
        if finding is None or finding.is_rounding:
            finding = self.guard.doubt(data_set, actual) or finding
        elif self.judge.excuses_undefined and (
            masks := model.undefined_elements(data_set, self._bench)
        ):
            self.undefined[data_set.name] = masks
            verdict.log.append(f"{data_set.name}: judged without its undefined elements")
            actual = list(map(excused, actual, data_set.outputs, masks))
            compared = self.compare(actual, data_set.outputs, data_set)
            if compared.matches or (finding := self._finding_on(data_set, actual)).is_rounding:
                raise InputsRejected(Reason.REFERENCE, _UNDEFINED.format(data_set.name, model.path))
        return actual, compared, finding

    def _finding_on(self, data_set: DataSet, actual: Sequence[Tensor]) -> Finding:
        """A tolerance that was set for the usual inputs can withhold a pass on ours, no more."""
        judge = self.judge.of(data_set)
        finding = judge.judge(data_set, actual)
        if finding.is_rounding or not data_set.is_extra:
            return finding
        why = f"on {data_set.name}, it misses only a tolerance that was set for other inputs"
        withheld = Finding(undecided=why, advice="Give it test data, or a larger --atol")
        lenient, random = judge.by_default, self._data.model.random_outputs(data_set)
        if self.verdict.matches_by_default(actual, data_set, random, lenient.bounds):
            return withheld
        if finding.is_fault and lenient is not judge:
            finding = lenient.judge(data_set, actual)
        return withheld if finding.is_rounding else finding

    def _ask_again(
        self,
        data_set: DataSet,
        actual: Sequence[Tensor],
        finding: Finding | None,
        imported: Imported,
    ) -> None:
        """Notes the frontend's second opinion."""
        model, verdict, judge = self._data.model, self.verdict, self.judge.of(data_set)

        def matches(one: Sequence[Tensor], other: Sequence[Tensor]) -> bool:
            # A piece that is wrong by itself shows that the bound is wide enough to hide a fault.
            may_round = not (finding and finding.wrong_piece and one is actual)
            is_close = self.compare(one, other, data_set).matches
            return is_close or (may_round and judge.agree(data_set, one, other))

        is_right = not (finding and finding.is_fault)
        if not (is_right or self._data.outputs_are_stored) and any(judge.may_round):
            model.doubt_the_reference(data_set, actual, matches, self._bench)
        # The reference has no second opinion on outputs that it made itself.
        was_stored = self._data.outputs_are_stored and not self._case.is_cut
        answer = Answer(data_set, actual, is_right, was_stored, matches, imported.was_upgraded)
        if opinion := model.second_opinion(answer, self._bench):
            verdict.opinion_on[data_set.name] = opinion

    def _conclude(self) -> None:
        bench, verdict = self._bench, self.verdict
        bench.stage = Stage.VERIFY
        bench.log += verdict.log
        finding, opinion = verdict.finding, verdict.second_opinion
        self._update(
            data_sets=verdict.data_sets,
            max_abs_error=verdict.max_abs_error,
            rounding=finding.figures if finding else None,
            second_opinion=opinion,
            second_opinion_by=self._data.model.reference if opinion else None,
            reference_suspect=opinion is SecondOpinion.IREE,
        )
        verdict.require_match(self._case.id, bench.ingredients.operators)
        self._update(verified=verdict.verified)
        self._update(within_rounding=finding is not None)
        if verdict.has_usual_finding:
            self._update(corrected=True)
        else:
            self._update(tolerance_used=verdict.tolerance_used)
