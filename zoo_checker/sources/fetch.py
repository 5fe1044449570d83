"""The fetch stage: brings a case's model and stored data onto this disk."""

from dataclasses import dataclass
from pathlib import Path

from zoo_checker.errors import NotChecked
from zoo_checker.results import Reason
from zoo_checker.sources.archive import unpack
from zoo_checker.sources.case import Case
from zoo_checker.sources.files import is_archive, is_litter, is_model, is_product, stem, walk
from zoo_checker.sources.hub import with_its_weights
from zoo_checker.sources.transfers import Transfers


@dataclass(frozen=True)
class Fetched:
    model: Path
    # Folders that may hold this model's data sets.
    data_folders: tuple[Path, ...]


def fetch(case: Case, transfers: Transfers, unpack_into: Path) -> Fetched:
    if case.hub:
        return Fetched(with_its_weights(case.hub, transfers.path_of(case), unpack_into), ())
    if case.remote:
        archive = transfers.path_of(case)
        try:
            unpack(archive, unpack_into, transfers.stop)
        except NotChecked:
            # A kept file that has gone bad must not spoil every later run.
            archive.unlink(missing_ok=True)
            transfers.release(case)
            raise
    elif not case.path.is_file():
        raise NotChecked(Reason.MODEL, f"{case.path} is missing, or is a broken link")
    elif is_archive(case.path):
        unpack(case.path, unpack_into, transfers.stop)
    else:
        return beside_its_data(case.path)
    return _within_archive(case.path, unpack_into)


def beside_its_data(model: Path) -> Fetched:
    """Among several models, data belongs to `model.onnx`: another's answers would blame IREE."""
    owns_data = stem(model).lower() == "model" or not any(
        other != model
        and is_model(other)
        and not is_litter(other.name)
        # A dump of MLIR is no rival to the model that it may have come from.
        and (is_product(model) or not is_product(other))
        for other in model.parent.iterdir()
    )
    return Fetched(model, (model.parent,) if owns_data else ())


def _within_archive(archive: Path, folder: Path) -> Fetched:
    files = list(walk(folder))
    models = [file for file in files if is_model(file)]
    if len(models) == 1:
        folders = {parent for file in files for parent in file.parents}
        return Fetched(models[0], tuple(sorted(f for f in folders if f.is_relative_to(folder))))
    for name in ("model", stem(archive).lower()):
        preferred = [model for model in models if stem(model).lower() == name]
        if len(preferred) == 1:
            return Fetched(preferred[0], (preferred[0].parent,))
    if not models:
        raise NotChecked(Reason.ARCHIVE, f"{archive} holds no model")
    names = ", ".join(str(model.relative_to(folder)) for model in models[:5])
    raise NotChecked(
        Reason.ARCHIVE,
        f"{archive} holds {len(models)} models ({names}); unpack it and give -s the folder",
    )
