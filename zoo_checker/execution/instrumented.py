"""A model that is compiled with inner values as outputs too, so that each piece can be judged."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from zoo_checker.execution.case_data import CaseData
from zoo_checker.frontends.model import Pieces
from zoo_checker.results import Stage, Target
from zoo_checker.toolchain.commands import MODULE_FILE, compile_command
from zoo_checker.toolchain.invoking import invoke
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.tensors import DataSet, Tensor

_FOLDER = "pieces"


@dataclass(frozen=True)
class Instrumented:
    cut: Pieces
    target: Target
    # In a folder below the case's, and off its record.
    bench: Workbench
    # False if the model has no inner value to show, and so was not compiled again.
    shows_more: bool

    @staticmethod
    def build(
        data: CaseData, target: Target, own_bench: Workbench, *, finely: bool = False
    ) -> "Instrumented":
        """Raises IreeFailure or NotChecked."""
        remove_instrumented(own_bench)
        bench = replace(own_bench.off_the_record(), folder=own_bench.folder / _FOLDER)
        bench.folder.mkdir()
        cut = data.model.in_pieces(bench, finely=finely)
        shows_more = len(cut.model.interface.outputs) > len(data.model.interface.outputs)
        if shows_more:
            bench.stage = Stage.IMPORT
            cut.model.import_to_mlir(bench, data.static_shapes)
            bench.stage = Stage.COMPILE
            bench.run(compile_command(target, cut.model.mlir_file), product=MODULE_FILE)
        bench.stage = Stage.RUN
        run_flags = (*target.run_flags, *cut.model.run_flags)
        return Instrumented(cut, structs.replace(target, run_flags=run_flags), bench, shows_more)

    def values(self, data: DataSet, actual: Sequence[Tensor]) -> dict[str, Tensor]:
        """Returns the inputs and all of IREE's values, by name. `actual` is its usual answer."""
        model = self.cut.model
        if self.shows_more:
            like = tuple(np.empty(0, slot.dtype) for slot in model.interface.outputs)
            actual = invoke(self.bench, self.target, model.function, replace(data, outputs=like), 0)
        names = (slot.name for slot in model.interface.slots)
        return dict(zip(names, (*data.inputs, *actual), strict=True))

    def undefined(self, data: DataSet) -> dict[str, Tensor]:
        """Returns by name the masks of the values that have undefined elements."""
        model = self.cut.model
        masks = zip(
            model.interface.outputs, model.undefined_elements(data, self.bench), strict=False
        )
        return {slot.name: mask for slot, mask in masks if mask.any()}


def remove_instrumented(own_bench: Workbench) -> None:
    shutil.rmtree(own_bench.folder / _FOLDER, ignore_errors=True)
