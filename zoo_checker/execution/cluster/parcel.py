"""A case's files, on their way to a worker that cannot see this disk."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from zoo_checker.execution.case_files import files_of
from zoo_checker.sources.case import Case


@dataclass(frozen=True)
class Parcel:
    """Paths are relative to a folder that holds them all."""

    files: dict[Path, bytes] = field(default_factory=dict)
    folders: list[Path] = field(default_factory=list)
    # Left out, a reference that is missing would look like one that was never stored.
    broken_links: list[Path] = field(default_factory=list)
    case_folder: Path = Path()

    def unpack(self, case: Case, folder: Path) -> Case:
        if case.fallback and case.remote:
            return replace(case, fallback=self.unpack(case.fallback, folder))
        if case.remote or case.hub:
            return case
        for relative in (*self.folders, *(p.parent for p in (*self.files, *self.broken_links))):
            (folder / relative).mkdir(parents=True, exist_ok=True)
        for relative, content in self.files.items():
            (folder / relative).write_bytes(content)
        for relative in self.broken_links:
            (folder / relative).symlink_to(".nowhere")
        return replace(case, location=str(folder / self.case_folder / case.path.name))


def pack(case: Case) -> Parcel:
    """Empty for a file that the worker can download itself."""
    if case.fallback and case.remote:
        return pack(case.fallback)
    if case.remote or case.hub:
        return Parcel()
    # A flag file may name files by way of other folders.
    paths = files_of(case)
    on_the_way = (parent for path in paths if ".." in path.parts for parent in path.parents)
    paths += [folder for folder in on_the_way if folder.is_relative_to(case.path.parent)]
    places = {path: Path(os.path.normpath(path.absolute())) for path in paths}
    root = os.path.commonpath([places[case.path].parent, *places.values()])
    parcel = Parcel(case_folder=places[case.path].parent.relative_to(root))
    for path, place in places.items():
        relative = place.relative_to(root)
        if path.is_file():
            parcel.files[relative] = path.read_bytes()
        else:
            (parcel.folders if path.is_dir() else parcel.broken_links).append(relative)
    return parcel
