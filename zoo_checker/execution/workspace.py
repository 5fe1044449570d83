"""The work folder: where a run's cases do their work, and what is left of them afterwards."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from zoo_checker.locking import locked
from zoo_checker.results import CaseId, text_id
from zoo_checker.toolchain.commands import MLIR_FILE, MODULE_FILE

# A night of large failing models would otherwise fill a CI runner's disk.
MAX_KEPT_BYTES = 32 << 20


@dataclass(frozen=True)
class Workspace:
    workdir: Path
    series: str
    run_id: str

    @property
    def run_folder(self) -> Path:
        return self.workdir / "runs" / self.run_id

    @property
    def scratch(self) -> Path:
        return self.run_folder / "scratch"

    def case_folder(self, case: CaseId) -> Path:
        return self.scratch / text_id(case)

    def kept_folder(self, case: CaseId) -> Path:
        name = quote(case.replace("/", "--"), safe="")[-120:]
        return self.workdir / "failures" / self.series / f"{name}-{text_id(case)[:6]}"

    def keep(self, case: CaseId, *, whatever_its_size: bool) -> Path | None:
        """Keeps what a failure's commands start from, until the case is checked again."""
        folder, kept = self.case_folder(case), self.kept_folder(case)
        # Being kept is a convenience, which must not cost the case its result.
        with suppress(OSError):
            for regenerated in (MLIR_FILE, MODULE_FILE):
                (folder / regenerated).unlink(missing_ok=True)
            size = sum(file.lstat().st_size for file in folder.rglob("*"))
            if whatever_its_size or size <= MAX_KEPT_BYTES:
                with locked(kept.parent):
                    shutil.rmtree(kept, ignore_errors=True)
                    kept.parent.mkdir(exist_ok=True)
                    return folder.rename(kept)
        self.discard(case)
        return None

    def discard(self, case: CaseId) -> None:
        shutil.rmtree(self.case_folder(case), ignore_errors=True)
        shutil.rmtree(self.kept_folder(case), ignore_errors=True)

    def remove(self) -> None:
        shutil.rmtree(self.run_folder, ignore_errors=True)
