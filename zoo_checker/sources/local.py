"""Cases from a file, a folder, or a clone of a git repository."""

import os
from pathlib import Path

from zoo_checker.errors import SetupError
from zoo_checker.sources.case import Case
from zoo_checker.sources.files import (
    ARCHIVE_SUFFIXES,
    MODEL_SUFFIX,
    is_archive,
    is_model,
    size_of,
    stem,
    walk,
)

_KINDS = ", ".join((MODEL_SUFFIX, *ARCHIVE_SUFFIXES))


def file_case(path: Path, prefix: str) -> Case:
    if not is_model(path) and not is_archive(path):
        raise SetupError(f"{path} is not a kind of file that can be checked ({_KINDS})")
    return _case(path, path.parent, path.parent.name, prefix)


def folder_cases(folder: Path, folder_name: str, prefix: str) -> tuple[Case, ...]:
    paths = [path for path in walk(folder) if is_model(path) or is_archive(path)]
    if not paths:
        raise SetupError(f"{folder} holds no model or archive ({_KINDS})")
    return tuple(_case(path, folder, folder_name, prefix) for path in paths)


def _case(path: Path, root: Path, root_name: str, prefix: str) -> Case:
    parts = list(path.parent.relative_to(root).parts)
    if path.name.lower() != "model.onnx":
        parts.append(stem(path))
    case_id = "/".join([prefix, *(parts or [root_name])])
    if not f"{case_id}{path}".isprintable():
        raise SetupError(f"rename {os.fsencode(path)!r}: its name is not printable text")
    return Case(case_id, path, size_of(path))
