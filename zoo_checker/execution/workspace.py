"""The work folder: where a run's cases do their work, and what is left of them afterwards."""

import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from zoo_checker.execution.run_folder import RunFolder
from zoo_checker.locking import locked
from zoo_checker.results import CaseId, text_id
from zoo_checker.sources.download import Downloader
from zoo_checker.sources.transfers import Transfers
from zoo_checker.toolchain.commands import MLIR_FILE, MODULE_FILE

# A night of failing models would otherwise fill a CI runner's disk.
MAX_KEPT_BYTES = 32 << 20
MAX_KEPT_BYTES_A_RUN = 256 << 20


@dataclass
class Workspace:
    run_folder: RunFolder
    series: str
    room_to_keep: int = MAX_KEPT_BYTES_A_RUN

    @property
    def workdir(self) -> Path:
        return self.run_folder.workdir

    @property
    def scratch(self) -> Path:
        return self.run_folder.scratch

    def transfers(self, downloader: Downloader, *, keep: bool) -> Transfers:
        temporary = None if keep else self.scratch / "downloads"
        return Transfers(downloader, self.workdir / "downloads", temporary)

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
