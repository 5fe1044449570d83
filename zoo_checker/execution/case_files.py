"""The files on this disk that a case's result depends on."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from zoo_checker.errors import NotChecked
from zoo_checker.frontends.onnx.model import inspect_model
from zoo_checker.sources.case import Case
from zoo_checker.sources.fetch import beside_its_data
from zoo_checker.sources.files import is_archive
from zoo_checker.verification.stored import find_sets


def files_of(case: Case) -> list[Path]:
    """With the folders of its data sets, and any broken links among their files."""
    paths = [case.path]
    if case.path.is_file() and not is_archive(case.path):
        for stored in find_sets(beside_its_data(case.path).data_folders):
            paths += [stored.location, *stored.files]
        # The check will find the same fault in the model, and say so.
        with suppress(NotChecked):
            paths += inspect_model(case.path).external_data
    return paths


def has_changed(case: Case, since: datetime) -> bool:
    """onnx's own cases change only with its version."""
    try:
        paths = () if case.vetted else files_of(case)
        return any(path.stat().st_ctime > since.timestamp() for path in paths)
    except OSError:
        return True
