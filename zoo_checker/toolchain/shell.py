"""What a developer's shell may have set for one build, and must not apply to another."""

import os
import resource
from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from zoo_checker.errors import SetupError


def bindings_on_the_path() -> list[Path]:
    """Returns the folders of PYTHONPATH whose `iree.compiler` would hide the installed one."""
    folders = [folder for folder in _folders("PYTHONPATH") if (folder / "iree/compiler").is_dir()]
    try:
        installed = folders and Path(str(distribution("iree-base-compiler").locate_file("")))
    except PackageNotFoundError:
        return []
    return [folder for folder in folders if installed and not folder.samefile(installed)]


def python_path_without(unwanted: list[Path]) -> tuple[tuple[str, str], ...]:
    """Returns the variables for a Python that is not to see these folders."""
    kept = (str(folder) for folder in _folders("PYTHONPATH") if folder not in unwanted)
    return (("PYTHONPATH", os.pathsep.join(kept)),) if unwanted else ()


def refuse_other_libraries(own: Iterable[Path]) -> None:
    """The compiler is nearly all library, and LD_LIBRARY_PATH outranks the one beside it."""
    for library in own:
        candidates = (folder / library.name for folder in _folders("LD_LIBRARY_PATH"))
        if (first := next(filter(Path.is_file, candidates), None)) and not first.samefile(library):
            raise SetupError(
                f"LD_LIBRARY_PATH would make the compiler load {first} in place of its own "
                f"{library}; take that folder out of the variable"
            )


def has_memory_ulimit() -> bool:
    limits = (resource.RLIMIT_AS, resource.RLIMIT_DATA)
    return any(resource.getrlimit(limit)[0] != resource.RLIM_INFINITY for limit in limits)


def _folders(variable: str) -> list[Path]:
    return [Path(one).absolute() for one in os.environ.get(variable, "").split(os.pathsep) if one]
