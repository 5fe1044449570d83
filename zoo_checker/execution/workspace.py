"""The work folder: where a run's cases do their work, and what is left of them afterwards."""

import math
import os
import re
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from zoo_checker.locking import claim, locked
from zoo_checker.results import CaseId, text_id
from zoo_checker.toolchain.commands import MLIR_FILE, MODULE_FILE

# A night of failing models would otherwise fill a CI runner's disk.
MAX_KEPT_BYTES = 32 << 20
MAX_KEPT_BYTES_A_RUN = 256 << 20
KEPT_FOR = timedelta(days=7)
RESCUED_HISTORY = "history"
_SCRATCH = "scratch"


@dataclass
class Workspace:
    workdir: Path
    series: str
    run_folder: Path
    room_to_keep: int = MAX_KEPT_BYTES_A_RUN

    @property
    def scratch(self) -> Path:
        return self.run_folder / _SCRATCH

    def case_folder(self, case: CaseId) -> Path:
        return self.scratch / text_id(case)

    def kept_folder(self, case: CaseId) -> Path:
        return self.workdir / "failures" / self.series / folder_name(case)

    def artifacts_folder(self, case: CaseId) -> Path:
        """Whatever the series, since one may go on with other flags."""
        return self.workdir / "artifacts" / folder_name(case)

    def keep(self, case: CaseId, *, whatever_its_size: bool) -> Path | None:
        """Keeps what a failure's commands start from, until the case is checked again."""
        folder, kept = self.case_folder(case), self.kept_folder(case)
        # Being kept is a convenience, which must not cost the case its result.
        with suppress(OSError):
            for regenerated in (MLIR_FILE, MODULE_FILE):
                (folder / regenerated).unlink(missing_ok=True)
            size = sum(file.lstat().st_size for file in folder.rglob("*"))
            with locked(kept.parent):
                if whatever_its_size or size <= min(MAX_KEPT_BYTES, self.room_to_keep):
                    self.room_to_keep -= size
                    shutil.rmtree(kept, ignore_errors=True)
                    kept.parent.mkdir(exist_ok=True)
                    return folder.rename(kept)
        self.discard(case)
        return None

    def discard(self, case: CaseId) -> None:
        self.clear_scratch(case)
        shutil.rmtree(self.kept_folder(case), ignore_errors=True)

    def clear_scratch(self, case: CaseId) -> None:
        shutil.rmtree(self.case_folder(case), ignore_errors=True)


def folder_name(case: CaseId) -> str:
    name = re.sub(r"[^\w.+-]+", "_", case.replace("/", "--"), flags=re.ASCII)[-120:]
    return f"{name.lstrip('.-')}-{text_id(case)[:6]}"


def sweep(workdir: Path) -> None:
    """Removes the scratch files of runs that died, and whatever has waited for a week."""
    stale = time.time() - KEPT_FOR.total_seconds()
    for folder in (workdir / "runs").glob("*"):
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
