"""Python environments in the work folder, each installed once with uv."""

import logging
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from uv import find_uv_bin

from zoo_checker.errors import SetupError
from zoo_checker.locking import locked
from zoo_checker.processes.child import Exit, Limits, run, shortened
from zoo_checker.results import without_credentials

logger = logging.getLogger(__name__)

LIMITS = Limits(seconds=1800)


class Unavailable(SetupError):
    """It cannot be installed, or cannot work here."""


def installed(
    workdir: Path,
    name: str,
    called: str,
    requirements: Sequence[str],
    require_working: Callable[[Path], None] = lambda _: None,
) -> Path:
    folder = workdir / "environments" / "{}-python{}.{}".format(name, *sys.version_info)
    # A virtual environment cannot be moved into place, so a mark says that it is whole.
    whole = folder / "installed"
    with locked(folder):
        if whole.exists() and (folder / "bin" / "python").exists():
            return folder
        logger.info("Installing %s (once)", called)
        shutil.rmtree(folder, ignore_errors=True)
        try:
            for arguments in (
                ("venv", "--no-project", "--python", sys.executable, str(folder)),
                ("pip", "install", "--python", str(folder), *requirements),
            ):
                if not (ended := uv(workdir, *arguments)).ok:
                    raise Unavailable(f"cannot install {called}: {why_not(ended)}")
            require_working(folder)
        except Unavailable:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        whole.touch()
    return folder


def uv(workdir: Path, *arguments: str | Path) -> Exit:
    # Its cache is beside the environments, so that they share files by hard links.
    cache = str(workdir / "environments" / "cache")
    return run(
        [find_uv_bin(), "--color=never", "--no-progress", "--cache-dir", cache, *arguments], LIMITS
    )


def why_not(ended: Exit) -> str:
    said = re.search(r"(?:error:|×) .*", ended.output, re.DOTALL)
    return shortened(without_credentials(said[0] if said else ended.summary), 500)
