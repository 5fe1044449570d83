"""TFLite models: converted to TOSA by Arm's converter, and held to LiteRT."""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from zoo_checker.errors import InputsRejected, IreeFailure, NotChecked
from zoo_checker.frontends.exchange import (
    REJECTS_INPUTS,
    Exchanged,
    exchange,
    opinion_of,
    usable_as_reference,
)
from zoo_checker.frontends.model import Answer, Frontend, Model, OpenRequest, require_extra
from zoo_checker.frontends.tflite.tosa_reference import CannotRun, run_tosa_reference
from zoo_checker.lfs import refuse_pointer
from zoo_checker.results import Cause, Reason, Reference, SecondOpinion
from zoo_checker.toolchain.environments import Unavailable
from zoo_checker.toolchain.signatures import ModelContents, whole_exception
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.tensors import DataSet, Interface, Shapes, Slot, Tensor

_LITERT = Path(__file__).with_name("run_litert.py")
_CONVERTER, _MODEL_FILE = "tosa-converter-for-tflite", "model.tflite"
_CONVERTER_PROGRAM = "import sys, tosa_converter_for_tflite.cli as cli; sys.exit(cli.main())"
# Operations of tfl but for its constants (pseudo_*, no_value); and custom ones.
_LEFT_OVER = '"tfl[.]([^pn]|p[^s]|n[^o]|no[^_])[a-z0-9_]*"|operator_name = "[^"]*"'
_BATCH = "batch"


@dataclass(frozen=True, kw_only=True)
class TfliteModel(Model):
    asks_tosa_reference: bool

    def import_to_mlir(self, bench: Workbench, static_shapes: Shapes | None) -> None:
        shutil.copyfile(self.path, bench.folder / _MODEL_FILE)
        self._require_all_lowered(bench)
        # As bytecode: its text is in a form that IREE does not parse.
        self._convert(bench, "--bytecode", self.mlir_file)

    def reference_outputs(self, inputs: Sequence[Tensor], bench: Workbench) -> tuple[Tensor, ...]:
        return usable_as_reference(self, "LiteRT", self._litert(inputs, bench))

    def doubt_the_inputs(self, data: DataSet, bench: Workbench) -> None:
        ended, _ = self._litert(data.inputs, bench)
        if ended.code == REJECTS_INPUTS:
            message = f"LiteRT too rejects the inputs in {data.name}: {ended.summary}"
            raise InputsRejected(Reason.DATA, message)

    def second_opinion(self, answer: Answer, bench: Workbench) -> SecondOpinion | None:
        opinion = None
        if answer.was_stored and not answer.is_right:
            opinion = opinion_of("LiteRT", self._litert(answer.data.inputs, bench), answer, bench)
        if (self.asks_tosa_reference or not answer.is_right) and opinion is not SecondOpinion.IREE:
            self._ask_tosa_reference(answer, bench)
        return opinion

    def _litert(self, inputs: Sequence[Tensor], bench: Workbench) -> Exchanged:
        return exchange(_LITERT, [self.path], inputs, bench)

    def _convert(self, bench: Workbench, form: str, product: str) -> None:
        ended = bench.attempt([_CONVERTER, _MODEL_FILE, form, "-o", product])
        if not ended.ok or not (bench.folder / product).is_file():
            why = (
                ended.summary if ended.exceeded else whole_exception(ended.output) or ended.summary
            )
            raise NotChecked(Reason.CONVERTER, f"{_CONVERTER} cannot convert {self.path}: {why}")

    def _require_all_lowered(self, bench: Workbench) -> None:
        """The converter leaves what it cannot lower in place, and IREE then crashes on it."""
        self._convert(bench, "--text", "tosa.txt")
        # A command, so that a reproducer stops here too.
        search = f"! grep -m 1 -o -E {shlex.quote(_LEFT_OVER)} tosa.txt"
        ended = bench.attempt(["sh", "-c", search])
        (bench.folder / "tosa.txt").unlink()
        if names := re.findall(r'"([^"]+)"', ended.output):
            kind = "" if names[0].startswith("tfl.") else "the custom operator "
            words = f"the TOSA converter cannot lower {kind}{names[0]}"
            raise IreeFailure(Cause.DIAGNOSTIC, words, words)

    def _ask_tosa_reference(self, answer: Answer, bench: Workbench) -> None:
        data, tosa = answer.data, bench.folder / self.mlir_file
        slots = zip(self.interface.inputs, data.inputs, strict=True)
        batch = next((len(x) for slot, x in slots if slot.shape and slot.shape[0] == _BATCH), None)
        try:
            outputs = run_tosa_reference(tosa, data.inputs, data.outputs, batch, bench)
        except (CannotRun, Unavailable) as problem:
            if isinstance(problem, Unavailable) and self.asks_tosa_reference:
                raise NotChecked(Reason.TOOLCHAIN, str(problem)) from problem
            doubt = "" if answer.is_right else "the TOSA converter may be at fault, as "
            bench.note(f"{doubt}the TOSA reference model cannot run it: {problem}")
            return
        if answer.matches(outputs, data.outputs):
            fault = "" if answer.is_right else ", so the fault is IREE's"
            bench.note(f"the TOSA reference model gives the expected outputs{fault}")
        elif not answer.is_right and answer.matches(answer.actual, outputs):
            message = "IREE and the TOSA reference model agree, so the converter changed the answer"
            raise InputsRejected(Reason.CONVERTER, message)
        else:
            bench.note("the TOSA reference model agrees with neither IREE nor the expected outputs")


def open_tflite(opening: OpenRequest) -> Model:
    path, bench = opening.path, opening.bench
    require_extra("tflite", "ai_edge_litert", "tosa_converter_for_tflite")
    refuse_pointer(path, Reason.MODEL)
    bench.programs[_CONVERTER] = (sys.executable, "-P", "-c", _CONVERTER_PROGRAM)
    bench.programs["sh"] = ("/bin/sh",)
    ended = bench.run_helper(_LITERT, bench.folder, path, "describe")
    if not ended.ok:
        raise NotChecked(Reason.MODEL, f"{path} is not a sound TFLite model: {ended.summary}")
    described = json.loads((bench.folder / "model.json").read_bytes())
    (bench.folder / "model.json").unlink()
    inputs, outputs = (tuple(_slot(*t) for t in described[side]) for side in ("inputs", "outputs"))
    return TfliteModel(
        path=path,
        function="main",
        interface=Interface(inputs, outputs),
        ingredients=ModelContents(tuple(sorted({f"tfl::{op}" for op in described["operators"]}))),
        mlir_file="model.mlirbc",
        reference=Reference.LITERT,
        converters=(_CONVERTER,),
        is_converted=True,
        asks_tosa_reference=opening.settings.tosa_reference,
    )


def _slot(name: str, element: str, sizes: list[int], is_quantized: bool, alias: str | None) -> Slot:
    if not re.fullmatch(r"bool|u?int(8|16|32|64)|float(16|32|64)|complex\d+", element):
        return Slot(name, None, None, f"{element} tensor")
    shape = tuple(n if n >= 0 else f"dim{axis}" if axis else _BATCH for axis, n in enumerate(sizes))
    return Slot(name, np.dtype(element), shape, is_quantized=is_quantized, alias=alias)


FRONTEND = Frontend((".tflite",), open_tflite)
