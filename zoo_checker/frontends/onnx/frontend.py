"""ONNX models: imported by IREE's importer or torch-mlir's, and held to onnxruntime."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from zoo_checker.config.settings import Settings
from zoo_checker.errors import NotChecked
from zoo_checker.frontends.exchange import opinion_of, usable_as_reference
from zoo_checker.frontends.model import (
    Answer,
    Frontend,
    Imported,
    Matches,
    Model,
    OpenRequest,
    Pieces,
    Sensitivity,
)
from zoo_checker.frontends.onnx import doubts
from zoo_checker.frontends.onnx.importing import import_model, parameter_flags
from zoo_checker.frontends.onnx.model import Graph, inspect_model
from zoo_checker.frontends.onnx.reference import run_onnxruntime
from zoo_checker.frontends.onnx.sensitivity import pieces_of, sensitivity_of
from zoo_checker.results import SecondOpinion
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.tensors import DataSet, Shapes, Tensor


@dataclass(frozen=True, kw_only=True)
class OnnxModel(Graph):
    settings: Settings

    def import_to_mlir(self, bench: Workbench, static_shapes: Shapes | None) -> Imported:
        return import_model(self, bench, static_shapes, self.settings)

    def reference_outputs(self, inputs: Sequence[Tensor], bench: Workbench) -> tuple[Tensor, ...]:
        return usable_as_reference(self, "onnxruntime", run_onnxruntime(self, inputs, bench))

    def sensitivity(self, data: DataSet, bench: Workbench) -> Sensitivity:
        return (self.sensitivity_by or partial(sensitivity_of, self))(data, bench)

    def in_pieces(self, bench: Workbench, *, finely: bool = False) -> Pieces:
        def reopened(path: Path) -> Model:
            return open_onnx(OpenRequest(path, None, self.settings, bench))

        return pieces_of(self, bench, reopened, finely=finely)

    def doubt_the_sizes(self, shapes: Shapes, bench: Workbench) -> None:
        if self.declares_inner_shapes:
            doubts.doubt_the_sizes(self, shapes, bench)

    def doubt_the_model(self, bench: Workbench) -> None:
        doubts.doubt_the_model(self, bench)

    def doubt_the_inputs(self, data: DataSet, bench: Workbench) -> None:
        doubts.doubt_the_inputs(self, data, bench)

    def doubt_the_refusal(self, complaint: str, data: DataSet, bench: Workbench) -> None:
        if "shape" in complaint:
            self.doubt_the_sizes([tensor.shape for tensor in data.inputs], bench)

    def doubt_the_reference(
        self, data: DataSet, actual: Sequence[Tensor], matches: Matches, bench: Workbench
    ) -> None:
        doubts.doubt_the_reference(self, data, actual, matches, bench)

    def undefined_elements(self, data: DataSet, bench: Workbench) -> Sequence[Tensor]:
        return doubts.undefined_elements(self, data, bench)

    def second_opinion(self, answer: Answer, bench: Workbench) -> SecondOpinion | None:
        if answer.is_right:
            return None
        if answer.was_upgraded:
            doubts.doubt_the_upgrade(self, answer.data, answer.matches, bench)
        if not answer.was_stored:
            return None
        asked = run_onnxruntime(self, answer.data.inputs, bench)
        return opinion_of("onnxruntime", asked, answer, bench)


def open_onnx(opening: OpenRequest) -> OnnxModel:
    graph = inspect_model(opening.path)
    fields: dict[str, Any] = vars(graph) | {"run_flags": parameter_flags(graph, opening.settings)}
    return OnnxModel(**fields, settings=opening.settings)


def _weights(path: Path) -> Sequence[Path]:
    # The check will find the same fault in the model, and say so.
    with suppress(NotChecked):
        return inspect_model(path).companions
    return ()


FRONTEND = Frontend((".onnx",), open_onnx, companions=_weights)
