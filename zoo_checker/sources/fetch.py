"""The fetch stage: brings a case's model and stored data onto this disk."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec

from zoo_checker.errors import NotChecked
from zoo_checker.frontends.hub.frontend import FRONTEND as HUB_FRONTEND
from zoo_checker.frontends.hub.order import Order, Part
from zoo_checker.frontends.model import Frontend
from zoo_checker.results import Reason
from zoo_checker.sources.archive import unpack
from zoo_checker.sources.case import Case
from zoo_checker.sources.files import (
    is_archive,
    is_litter,
    is_model,
    is_product,
    link_or_copy,
    stem,
    walk,
)
from zoo_checker.sources.hub import with_its_weights
from zoo_checker.sources.transfers import Transfers


@dataclass(frozen=True)
class Fetched:
    model: Path
    # Folders that may hold this model's data sets.
    data_folders: tuple[Path, ...]
    is_from_archive: bool = False
    # Where the file's name does not tell.
    frontend: Frontend | None = None


def fetch(case: Case, transfers: Transfers, unpack_into: Path) -> Fetched:
    if case.hub and case.entry:
        # Its frontend downloads, and only if it has kept no export.
        downloads = transfers.own_folder(case.id)
        order = Order(
            repo=case.hub.repo,
            revision=case.hub.revision,
            part=Part(case.entry),
            downloads=str(downloads) if downloads else None,
        )
        unpack_into.mkdir(parents=True, exist_ok=True)
        (unpack_into / "order.json").write_bytes(msgspec.json.encode(order))
        return Fetched(unpack_into / "order.json", (), frontend=HUB_FRONTEND)
    if case.hub:
        download = partial(transfers.from_hub, case=case.id)
        model = with_its_weights(case.hub, transfers.path_of(case), unpack_into, download)
        return Fetched(model, ())
    if case.remote:
        file = transfers.path_of(case)
        if not is_archive(file):
            # In the case's folder, which may be kept for longer than the download.
            name = (case.fallback or case).path.name
            return Fetched(link_or_copy(file, unpack_into / name), ())
        unpack(file, unpack_into, transfers.stop, case.path)
    elif not case.path.is_file():
        raise NotChecked(Reason.MODEL, f"{case.path} is missing, or is a broken link")
    elif is_archive(case.path):
        unpack(case.path, unpack_into, transfers.stop)
    else:
        return beside_its_data(case.path)
    return replace(_within_archive(case.path, unpack_into), is_from_archive=True)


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
