"""A case's files, on their way to a worker that cannot see this disk."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from zoo_checker.errors import NotChecked
from zoo_checker.frontends.onnx.model import inspect_model
from zoo_checker.sources.case import Case
from zoo_checker.sources.fetch import beside_its_data
from zoo_checker.sources.files import is_archive
from zoo_checker.verification.stored import find_sets


@dataclass(frozen=True)
class Parcel:
    # Relative to the folder of the case's file. None stands for a folder.
    files: dict[Path, bytes | None]

    def unpack(self, case: Case, folder: Path) -> Case:
        if case.remote:
            return case
        for relative, content in self.files.items():
            path = folder / relative
            (path if content is None else path.parent).mkdir(parents=True, exist_ok=True)
            if content is not None:
                path.write_bytes(content)
        return replace(case, path=folder / case.path.name)


def pack(case: Case) -> Parcel:
    """Empty for an archive that the worker can download itself."""
    if case.remote or not case.path.is_file():
        return Parcel({})
    paths = [case.path]
    if not is_archive(case.path):
        for stored in find_sets(beside_its_data(case.path).data_folders):
            paths += [stored.location, *stored.files]
        # The worker will find the same fault in the model, and say so.
        with suppress(NotChecked):
            paths += inspect_model(case.path).external_data
    return Parcel(
        {
            path.relative_to(case.path.parent): None if path.is_dir() else path.read_bytes()
            for path in paths
            if path.exists()
        }
    )
