"""The files on this disk that a case's result depends on."""

from datetime import datetime
from pathlib import Path

from zoo_checker.frontends.registry import frontend_for
from zoo_checker.sources.case import Case
from zoo_checker.sources.fetch import beside_its_data
from zoo_checker.sources.files import is_archive, is_model
from zoo_checker.verification.stored import find_sets


def files_of(case: Case) -> list[Path]:
    """With the folders of its data sets, and any broken links among their files."""
    paths = [case.path]
    if case.path.is_file() and not is_archive(case.path):
        for stored in find_sets(beside_its_data(case.path).data_folders, is_model):
            paths += [stored.location, *stored.files, *stored.external_files]
        if frontend := frontend_for(case.path):
            paths += frontend.companions(case.path)
    return paths


def has_changed(case: Case, since: datetime) -> bool:
    """onnx's own cases change only with its version."""
    try:
        paths = () if case.vetted or case.hub else files_of(case)
        return any(path.stat().st_ctime > since.timestamp() for path in paths)
    except OSError:
        return True
