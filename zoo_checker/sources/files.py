"""Finds models and archives in a folder, and measures files."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from zoo_checker.frontends.registry import by_suffix, frontend_for

ARCHIVE_SUFFIXES = (".tar.gz", ".tgz", ".tar", ".zip")
# What exporters add to a model's name for its weights. For guessing a case's size unopened.
WITH_USUAL_WEIGHTS = ("", "_data", ".data")
# It lists the files that `reproduce` or `reduce` wrote.
REPRODUCER_MANIFEST = "files.sha256"


def is_litter(name: str) -> bool:
    """Hidden files, which include `.git` and the `._*` twins that macOS adds to archives."""
    return name.startswith(".") or name == "__MACOSX"


def model_suffixes() -> list[str]:
    return sorted(by_suffix())


def is_model(path: Path) -> bool:
    """Among the files of a folder or an archive. So never a program, which would be run."""
    frontend = frontend_for(path)
    if frontend is None or frontend.role != "product":
        return frontend is not None and frontend.role == "model"
    # Of a model and what was made of it, the first counts.
    earlier = [s for s, other in by_suffix().items() if other.role == "model"]
    earlier += frontend.suffixes[: frontend.suffixes.index(path.suffix.lower())]
    return not any(path.with_suffix(suffix).exists() for suffix in earlier)


def is_product(path: Path) -> bool:
    frontend = frontend_for(path)
    return frontend is not None and frontend.role == "product"


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(ARCHIVE_SUFFIXES)


def stem(path: Path) -> str:
    """The name without its known suffix only, since stems hold dots: `squeezenet1.0-7`."""
    for suffix in (*by_suffix(), *ARCHIVE_SUFFIXES):
        if path.name.lower().endswith(suffix):
            return path.name[: -len(suffix)]
    return path.name


def size_of(path: Path) -> int:
    """Zero for a missing file: a broken link is an error of its own case, not of the listing."""
    return path.stat().st_size if path.exists() else 0


def sha256_of(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def link_or_copy(file: Path, place: Path) -> Path:
    """Gives a file that is only ever read a second name, at no cost where it is on one disk."""
    place.parent.mkdir(parents=True, exist_ok=True)
    try:
        place.hardlink_to(file.resolve())
    except OSError:
        shutil.copyfile(file, place)
    return place


def walk(root: Path) -> Iterator[Path]:
    """Every file below `root`, in a fixed order. Linked folders are followed, once each."""

    def fail(error: OSError) -> None:
        # Passing over an unreadable folder would report its cases as removed.
        raise error

    top = root.resolve()
    seen = {str(top)}
    for folder, subfolders, files in os.walk(root, onerror=fail, followlinks=True):
        here = Path(folder)
        yield from (here / name for name in sorted(files) if not is_litter(name))
        visible = sorted(name for name in subfolders if not is_litter(name))
        subfolders.clear()
        for name in visible:
            real = (here / name).resolve()
            is_alias = (here / name).is_symlink() and real.is_relative_to(top)
            if str(real) not in seen and not is_alias:
                seen.add(str(real))
                subfolders.append(name)
