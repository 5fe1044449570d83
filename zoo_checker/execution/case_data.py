"""Decides which data a case is checked with, and what its digest covers."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from zoo_checker.config.settings import Settings
from zoo_checker.errors import NotChecked
from zoo_checker.execution.generated import GeneratedData
from zoo_checker.frontends.model import Model
from zoo_checker.results import Reason, Reference
from zoo_checker.sources.files import is_model, sha256_of, size_of
from zoo_checker.toolchain.tensor_files import can_pass
from zoo_checker.toolchain.workbench import Workbench
from zoo_checker.verification.generate import RECIPE
from zoo_checker.verification.matching import MAX_BYTES, IllFormed
from zoo_checker.verification.stored import StoredSet, find_sets, looks_like_data
from zoo_checker.verification.tensors import DataSet, Shapes
from zoo_checker.verification.tolerance import Bounds, peak_of

_PACKAGES: dict[Reference | None, str] = {
    Reference.ONNXRUNTIME: "onnxruntime",
    Reference.LITERT: "ai-edge-litert",
}


@dataclass(frozen=True)
class CaseData:
    """Planned before import, but faults in it are raised only when the data is needed."""

    model: Model
    stored: Sequence[StoredSet]
    sound: Sequence[StoredSet]
    problems: Sequence[str]
    outputs_are_stored: bool
    dimensions: dict[str, int]
    static_shapes: Shapes | None
    # Where nothing is stored.
    generated: GeneratedData | None = None
    # For each stored output, its largest magnitude in any sound set.
    peaks: Sequence[float] = ()

    @property
    def reference(self) -> Reference | None:
        return self.model.stored_by if self.outputs_are_stored else self.model.reference

    def model_digest(self, own_flags: Sequence[str]) -> str:
        """Covers all but IREE that importing and compiling depend on."""
        model = self.model.identity or self._model_files
        return _hashed([model, self.static_shapes, *own_flags, *self.model.converter_versions])

    def digest(self, bounds: Sequence[Bounds], own_flags: Sequence[str]) -> str:
        """Changes when anything but IREE changes that could change the verdict."""
        first = self.first_digest(bounds, own_flags)
        return _hashed([first, *self._later_parts]) if self._later_parts else first

    def first_digest(self, bounds: Sequence[Bounds], own_flags: Sequence[str]) -> str:
        """As rules 1 had it. For most cases, the digest itself."""
        parts = [
            self._identities[0] or [*self._model_files, *self._data_files],
            None if self.stored else RECIPE,
            version(_PACKAGES[self.reference]) if self.reference in _PACKAGES else None,
            sorted(self.dimensions.items()),
            self.static_shapes,
            [(bound.rtol, bound.atol, bound.integer) for bound in bounds],
            *own_flags,
            *filter(None, [self.model.postprocess_source]),
            *(self.generated.recipe if self.generated else ()),
        ]
        return _hashed(parts)

    @cached_property
    def _data_files(self) -> list[str]:
        """Without those that were refused for their size, which take long to hash."""
        files = ((file, stored in self.sound) for stored in self.stored for file in stored.files)
        return _sha256s(file for file, is_read in files if is_read or size_of(file) <= MAX_BYTES)

    @cached_property
    def _later_parts(self) -> list[str]:
        """What the first digest leaves open, such as which file is which, and which count."""
        uses = list(filter(None, [self.model.postprocess_uses, *self.model.converter_versions]))
        if self.model.identity:
            return [*self._identities[1:], *uses]
        left_out = [stored.name for stored in self.stored if stored not in self.sound]
        named = [name for stored in self.sound for name in stored.telling_names]
        external = _sha256s(file for stored in self.sound for file in stored.external_files)
        extra = [f"extra {stored.name}" for stored in self.sound if stored.is_extra]
        return [*left_out, *named, *external, *uses, *extra]

    @property
    def _identities(self) -> list[str]:
        return (self.model.identity or "").split(" ")

    @cached_property
    def _model_files(self) -> list[str]:
        return _sha256s([self.model.path, *self.model.companions])

    def data_sets(self, bench: Workbench, *, with_outputs: bool = True) -> Iterator[DataSet]:
        """At least one, each with its expected outputs, and one at a time to spare memory."""
        interface = self.model.interface
        for slot in interface.slots:
            if not can_pass(slot.dtype):
                what = slot.kind if slot.dtype is None else f"{slot.dtype} tensor"
                raise NotChecked(
                    Reason.UNSUPPORTED,
                    f"it compiles, but iree-run-module cannot pass {slot.name!r} ({what})",
                )
        if self.stored and not self.sound:
            raise NotChecked(Reason.DATA, f"no sound data set: {self.problems[0]}")
        for problem in self.problems:
            bench.note(f"data set left out: {problem}")
        for stored in self.sound:
            data = stored.read(interface)
            if data.surplus_outputs:
                bench.note(f"{data.name}: {data.surplus_outputs} surplus output(s) ignored")
            yield self._completed(data, bench) if with_outputs else data
        if self.generated:
            yield from self._generated_sets(self.generated, bench, with_outputs)

    def _generated_sets(
        self, generated: GeneratedData, bench: Workbench, needs_outputs: bool
    ) -> Iterator[DataSet]:
        if unused := looks_like_data(self.model.path.parent, is_model):
            bench.note(
                f"{', '.join(unused[:3])} beside it was not used: it is in no known form, "
                "or the folder holds several models"
            )
        try:
            yield from generated.data_sets(bench)
        except NotChecked:
            if needs_outputs:
                raise
            yield generated.first_inputs()

    def _completed(self, data: DataSet, bench: Workbench) -> DataSet:
        if data.outputs:
            return data
        return replace(data, outputs=self.model.reference_outputs(data.inputs, bench))


def _sha256s(files: Iterable[Path]) -> list[str]:
    return [sha256_of(file) for file in files if file.is_file() and os.access(file, os.R_OK)]


def _hashed(parts: Sequence[object]) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class _Readable:
    stored: StoredSet
    shapes: Shapes
    # Of each output. Empty if it has none.
    peaks: list[float]


def plan_data(
    model: Model, folders: Sequence[Path], settings: Settings, bench: Workbench | None = None
) -> CaseData:
    """With a `bench`, sizes that --static fixes are first tried on the reference."""
    stored = find_sets(folders, is_model) if model.data_sets is None else model.data_sets
    readable, problems = [], []
    for candidate in stored:
        try:
            data = candidate.read(model.interface)
        except IllFormed as problem:
            problems.append(str(problem))
        else:
            shapes = [tensor.shape for tensor in data.inputs]
            readable.append(_Readable(candidate, shapes, list(map(peak_of, data.outputs))))

    # The reference supplies outputs where none were stored; it does not paper over a damaged set.
    outputs_are_stored = bool(problems) or any(item.peaks for item in readable)
    sound: list[_Readable] = []
    for item in readable:
        if outputs_are_stored and not item.peaks:
            problems.append(f"{item.stored.location} holds no outputs")
        elif settings.static and sound and item.shapes != sound[0].shapes:
            problems.append(f"{item.stored.location} has other shapes than --static fixed")
        else:
            sound.append(item)

    if sound:
        generated, dimensions, shapes = None, dict(model.dimensions), sound[0].shapes
    else:
        generated = GeneratedData.plan(model, settings)
        is_runnable = all(can_pass(slot.dtype) for slot in model.interface.slots)
        if settings.static and bench and generated.choices[0] and is_runnable:
            generated = generated.settled(bench)
        dimensions = generated.choices[0]
        shapes = generated.shapes(dimensions)
    return CaseData(
        model=model,
        stored=stored,
        sound=[item.stored for item in sound],
        problems=problems,
        outputs_are_stored=outputs_are_stored,
        dimensions=dimensions,
        static_shapes=shapes if settings.static else None,
        generated=None if stored else generated,
        peaks=list(map(max, zip(*(item.peaks for item in sound), strict=True))),
    )
