"""A folder under WORKDIR/runs/ that is ours while we live, and the clearing up after the dead."""

import math
import os
import shutil
import time
from datetime import timedelta
from pathlib import Path

from zoo_checker.locking import claim

KEPT_FOR = timedelta(days=7)
RESCUED_HISTORY = "history"
_RUNS, _SCRATCH = "runs", "scratch"


class InUse(Exception):
    """The folder's run is still going on."""


class RunFolder:
    def __init__(self, workdir: Path, name: str, *, wait: bool = True) -> None:
        """Holds the folder until `remove`, `release` or the end of this process."""
        self.workdir = workdir
        self.path = workdir / _RUNS / name
        self.scratch = self.path / _SCRATCH
        self.path.mkdir(parents=True, exist_ok=True)
        self._claim = claim(self.path, wait=wait)
        if self._claim is None:
            raise InUse

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        self.release()

    def release(self) -> None:
        """Leaves the folder to whoever resumes its run."""
        if self._claim is not None:
            os.close(self._claim)
            self._claim = None


def run_folders(workdir: Path) -> list[Path]:
    return list((workdir / _RUNS).glob("*"))


def sweep(workdir: Path) -> None:
    """Removes the scratch files of runs that died, and whatever has waited for a week."""
    stale = time.time() - KEPT_FOR.total_seconds()
    for folder in run_folders(workdir):
        if (descriptor := claim(folder, wait=False)) is not None:
            holds_a_run_to_rescue = (folder / RESCUED_HISTORY).exists()
            is_over = _last_touched(folder) < stale and not holds_a_run_to_rescue
            shutil.rmtree(folder if is_over else folder / _SCRATCH, ignore_errors=True)
            os.close(descriptor)
    for folder in workdir.glob("failures/*/*"):
        if _last_touched(folder) < stale:
            shutil.rmtree(folder, ignore_errors=True)
    for part in workdir.glob("downloads/*.part"):
        if _last_touched(part) < stale:
            part.unlink(missing_ok=True)


def _last_touched(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return math.inf
