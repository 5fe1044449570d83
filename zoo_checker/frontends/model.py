"""What the pipeline asks of a model, whatever its kind."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from zoo_checker.config.settings import Settings, Tolerance
from zoo_checker.errors import NotChecked
from zoo_checker.results import Reason, Reference, SecondOpinion
from zoo_checker.toolchain.commands import MLIR_FILE
from zoo_checker.toolchain.signatures import ModelContents
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.spread import Spread
from zoo_checker.verification.stored import StoredSet
from zoo_checker.verification.tensors import DataSet, Interface, Shapes, Tensor

# Whether the first outputs pass for the second, by the case's own rules.
Matches = Callable[[Sequence[Tensor], Sequence[Tensor]], bool]


@dataclass(frozen=True)
class Imported:
    """What an import did to the model, beyond turning it into MLIR."""

    # To a newer opset, which may change its meaning.
    was_upgraded: bool = False


@dataclass(frozen=True)
class Answer:
    """IREE's outputs for one data set."""

    data: DataSet
    actual: Sequence[Tensor]
    is_right: bool
    # Whether the expected outputs were stored, and not made by the frontend's reference.
    was_stored: bool
    matches: Matches
    was_upgraded: bool = False


@dataclass(frozen=True)
class Sensitivity:
    """What rounding does to a model's outputs, for one data set."""

    # One for each output. None if the reference cannot tell.
    spreads: Sequence[Spread] | None
    # The outputs behind a quantizer or a comparison, which a tiny difference can flip.
    behind_steps: frozenset[int] = frozenset()
    # Whether it computes in 16 bits.
    is_narrow: bool = False
    # Why there are no spreads, if the measuring was cut short.
    trouble: str | None = None


@dataclass(frozen=True)
class Piece:
    """The nodes between one value that is shown and the shown values before it."""

    value: str
    description: str
    # By their positions in the graph.
    nodes: tuple[int, ...]
    is_quantized: bool
    # Of its last node.
    operator: str = ""
    name: str = ""


@dataclass(frozen=True)
class Pieces:
    """A model whose outputs are the original's, followed by inner values."""

    model: "Model"
    # In the order in which they are computed.
    pieces: Sequence[Piece]
    # Given IREE's inputs and outputs by name: what the reference makes of each piece's inputs.
    references: Callable[[Mapping[str, Tensor], Workbench], Sequence[Spread]]


@dataclass(frozen=True, kw_only=True)
class Model:
    """A frontend overrides `import_to_mlir`, and whatever else it knows better."""

    path: Path
    function: str
    interface: Interface
    ingredients: ModelContents = ModelContents()
    # Files beside it that are part of it, such as weights.
    companions: tuple[Path, ...] = ()
    mlir_file: str = MLIR_FILE
    run_flags: tuple[str, ...] = ()
    # None: those that lie beside it, in the usual forms.
    data_sets: tuple[StoredSet, ...] | None = None
    # Who made the stored outputs, and who makes them where there are none.
    stored_by: Reference = Reference.STORED
    reference: Reference | None = None
    # What the digest covers in place of the files, where those differ from one time to the next.
    # After a space comes what rules 1 left out of it.
    identity: str | None = None
    # The packages that convert it before IREE sees it. The digests cover their versions.
    converters: tuple[str, ...] = ()
    # Whether they do all of the import, so that IREE has no part in a failure there.
    is_converted: bool = False
    tolerance: Tolerance | None = None
    # In its place for outputs of these element types, by numpy's names.
    tolerances_by_type: Mapping[str, Tolerance] = field(default_factory=dict)
    # In place of the frontend's own way, where the expected outputs come from elsewhere.
    sensitivity_by: Callable[[DataSet, Workbench], Sensitivity] | None = None
    # Applied to both sides before they are compared.
    postprocess: Callable[[Sequence[Tensor], Workbench], tuple[Tensor, ...]] | None = None
    postprocess_source: str | None = None
    # The numbers, and the user's own functions and modules, that it refers to.
    postprocess_uses: str | None = None
    # The file that defines it, and then the user's own modules that this imports.
    postprocess_files: tuple[Path, ...] = ()
    # The sizes that its own data was made with, by name.
    dimensions: Mapping[str, int] = field(default_factory=dict)

    @property
    def converter_versions(self) -> list[str]:
        return [f"{package}=={version(package)}" for package in self.converters]

    def copy_companions(self, folder: Path) -> None:
        for file in self.companions:
            place = folder / file.relative_to(self.path.parent)
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, place)

    def copy_flag_file(self, folder: Path) -> Mapping[Path, str] | None:
        """Copies its flag file, if it has one, and what that names. Returns those files' names."""
        return None

    def import_to_mlir(self, bench: Workbench, static_shapes: Shapes | None) -> Imported | None:
        """Writes `mlir_file` into the workbench's folder. None: the model is unchanged."""
        raise NotImplementedError

    def reference_outputs(self, inputs: Sequence[Tensor], bench: Workbench) -> tuple[Tensor, ...]:
        raise NotChecked(Reason.REFERENCE, f"{self.path} has no expected outputs; -C only compiles")

    def random_outputs(self, data: DataSet) -> dict[int, str]:
        """For each output that is random with these inputs, the operator that makes it so."""
        return {}

    def sensitivity(self, data: DataSet, bench: Workbench) -> Sensitivity:
        """Measures it with the reference alone."""
        return self.sensitivity_by(data, bench) if self.sensitivity_by else Sensitivity(None)

    def in_pieces(self, bench: Workbench, *, finely: bool = False) -> Pieces:
        """Writes the model again, into the bench's folder, with inner values as outputs too.

        With `finely` that is all of them, and else those that change the compilation least.
        """
        raise NotChecked(Reason.REFERENCE, "only an ONNX model can be judged piece by piece")

    def doubt_the_sizes(self, shapes: Shapes, bench: Workbench) -> None:
        """Before generated inputs are used. Raises InputsRejected if the model forbids them."""

    def doubt_the_model(self, bench: Workbench) -> None:
        """After a failure to import or compile. Raises NotChecked if the model is to blame."""

    def doubt_the_refusal(self, complaint: str, data: DataSet, bench: Workbench) -> None:
        """After the runtime has refused to run it, with this complaint. Likewise."""

    def doubt_the_inputs(self, data: DataSet, bench: Workbench) -> None:
        """After a failure to run, or a wrong answer. Raises InputsRejected if they are to blame."""

    def doubt_the_reference(
        self, data: DataSet, actual: Sequence[Tensor], matches: Matches, bench: Workbench
    ) -> None:
        """After an answer that differs from the frontend's reference. Likewise."""

    def undefined_elements(self, data: DataSet, bench: Workbench) -> Sequence[Tensor]:
        """Returns a mask for each output, if the model defines no answer for some elements."""
        return ()

    def second_opinion(self, answer: Answer, bench: Workbench) -> SecondOpinion | None:
        """Raises NotChecked if a step before IREE made the answer wrong."""
        return None


@dataclass(frozen=True)
class OpenRequest:
    """The file that a frontend is to open, and what it may need to do so."""

    path: Path
    # Which of the file's cases, if it has several.
    entry: str | None
    settings: Settings
    bench: Workbench
    # Whether the data beside it is its own, and not another model's.
    owns_data: bool = True


@dataclass(frozen=True)
class Entry:
    name: str
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Frontend:
    suffixes: tuple[str, ...]
    open: Callable[[OpenRequest], Model]
    # "product": beside another model of the same stem, the file is taken for its import.
    # "program": it is run, so only when the user names it.
    role: Literal["model", "product", "program"] = "model"
    # For a file that holds several cases.
    entries: Callable[[Path], Sequence[Entry]] | None = None
    # As `Model.companions`, without opening the model in full.
    companions: Callable[[Path], Sequence[Path]] = lambda _: ()


INSTALL_EXTRA = "install the extra"


def how_to_install(extra: str) -> str:
    return f"{INSTALL_EXTRA} {extra!r}: in Zoo Runner's checkout, pip install '.[{extra}]'"


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise NotChecked(Reason.TOOLCHAIN, f"{module} is missing; {how_to_install(extra)}")


# A released name.
Opening = OpenRequest
