"""Cases from a file, a folder, or a clone of a git repository."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from zoo_checker.errors import SetupError
from zoo_checker.frontends.registry import frontend_for
from zoo_checker.sources.case import Case
from zoo_checker.sources.files import (
    ARCHIVE_SUFFIXES,
    REPRODUCER_MANIFEST,
    WITH_USUAL_WEIGHTS,
    is_archive,
    is_model,
    model_suffixes,
    size_of,
    stem,
    walk,
)


def file_cases(path: Path, prefix: str) -> tuple[Case, ...]:
    frontend = frontend_for(path)
    if not frontend and not is_archive(path):
        raise SetupError(f"{path} is not a kind of file that can be checked ({_kinds()})")
    case = _case(path, path.parent, path.parent.name, prefix)
    if not frontend or not frontend.entries:
        return (case,)
    entries = frontend.entries(path)
    if odd := next((e.name for e in entries if not e.name.isprintable() or "/" in e.name), None):
        raise SetupError(f"{path}: {odd!r} cannot name a case")
    return tuple(
        replace(case, id=f"{case.id}/{e.name}", entry=e.name, tags=e.tags) for e in entries
    )


def _kinds() -> str:
    return f"{', '.join((*model_suffixes(), *ARCHIVE_SUFFIXES))}; a .py file only by its own name"


def folder_cases(folder: Path, folder_name: str, prefix: str) -> tuple[Case, ...]:
    files = _without_attachments(list(walk(folder)))
    paths = (path for path in files if is_model(path) or is_archive(path) or _is_lost_folder(path))
    if cases := tuple(_case(path, folder, folder_name, prefix) for path in paths):
        return cases
    raise SetupError(f"{folder} holds no model or archive ({_kinds()})")


def _without_attachments(files: list[Path]) -> Iterator[Path]:
    """A reproducer is one case, though it also holds smaller forms and other failures."""
    listed = (file.parent for file in files if file.name == REPRODUCER_MANIFEST)
    reproducers = {folder for folder in listed if (folder / "issue.md").exists()}
    for file in files:
        is_its_model = file.parent in reproducers and stem(file) == "model"
        if is_its_model or not reproducers or reproducers.isdisjoint(file.parents):
            yield file


def _is_lost_folder(path: Path) -> bool:
    """A broken link that is not named like a file may have led to cases, and so is an error."""
    return not path.suffix[1:2].isalpha() and not path.exists()


def _case(path: Path, root: Path, root_name: str, prefix: str) -> Case:
    parts = list(path.parent.relative_to(root).parts)
    if is_archive(path) or stem(path).lower() != "model":
        parts.append(stem(path))
    case_id = "/".join([prefix, *(parts or [root_name])])
    if not f"{case_id}{path}".isprintable():
        raise SetupError(f"rename {os.fsencode(path)!r}: its name is not printable text")
    size = sum(size_of(Path(f"{path}{end}")) for end in WITH_USUAL_WEIGHTS)
    return Case(case_id, str(path), size)
