"""Downloads on threads of their own, so that one can start early, and a stalled one be left."""

import shutil
from concurrent.futures import Future, wait
from pathlib import Path
from threading import Lock, Thread

from zoo_checker.errors import NotChecked, Stopped
from zoo_checker.locking import locked
from zoo_checker.results import CaseId, Reason, text_id
from zoo_checker.sources.case import Case, HubFile, RemoteArchive
from zoo_checker.sources.download import Downloader
from zoo_checker.sources.files import sha256_of
from zoo_checker.sources.hub import download_from_hub

_TICK_SECONDS = 0.1


class Transfers:
    """A file found in `kept` or the Hub's cache stays. A new one goes to `temporary`, if given."""

    def __init__(self, downloader: Downloader, kept: Path, temporary: Path | None) -> None:
        self.stop = downloader.stop
        self._downloader = downloader
        self._kept = kept
        self._temporary = temporary
        self._lock = Lock()
        self._started: dict[CaseId, Future[Path]] = {}

    def start(self, case: Case) -> None:
        with self._lock:
            is_a_file = case.remote or (case.hub and not case.is_exported)
            if is_a_file and case.id not in self._started:
                done = self._started[case.id] = Future()
                Thread(target=self._transfer, args=(case, done), daemon=True).start()

    def path_of(self, case: Case) -> Path:
        """Waits for the file, or raises what kept it from coming."""
        self.start(case)
        transfer = self._started[case.id]
        while not wait([transfer], _TICK_SECONDS).done:
            if self.stop.is_set():
                raise Stopped
        return transfer.result()

    def release(self, case: Case) -> None:
        self._started.pop(case.id, None)
        if (case.remote or case.hub) and (own := self.own_folder(case.id)):
            shutil.rmtree(own, ignore_errors=True)

    def from_hub(self, file: HubFile, case: CaseId) -> Path:
        return download_from_hub(file, self.own_folder(case))

    def close(self) -> None:
        if self._temporary:
            shutil.rmtree(self._temporary, ignore_errors=True)

    def own_folder(self, case: CaseId) -> Path | None:
        return self._temporary and self._temporary / text_id(case)

    def _transfer(self, case: Case, done: Future[Path]) -> None:
        try:
            done.set_result(self.from_hub(case.hub, case.id) if case.hub else self._from_zoo(case))
        except BaseException as error:  # noqa: BLE001 - raised again for whoever waits
            done.set_exception(error)

    def _from_zoo(self, case: Case) -> Path:
        """The case's own file, else its fallback."""
        if case.remote is None:
            return case.path
        try:
            return self._download(case.remote, case.id, has_fallback=bool(case.fallback))
        except NotChecked as no_archive:
            if case.fallback is None:
                raise
            try:
                return self._from_zoo(case.fallback)
            except NotChecked as no_model:
                raise NotChecked(Reason.DOWNLOAD, f"{no_archive}; {no_model}") from no_model

    def _download(self, remote: RemoteArchive, case: CaseId, *, has_fallback: bool) -> Path:
        # Always by way of `kept`, where a later run finds the part of a download that broke off.
        file = self._kept / f"{remote.pointer.sha256[:16]}-{Path(remote.path).name}"
        with locked(file):
            # A bare model has no checksum of its own, and a damaged one could be blamed on IREE.
            if file.exists() and sha256_of(file) == remote.pointer.sha256:
                return file
            self._downloader.download(remote, file, has_fallback=has_fallback)
            if not (own := self.own_folder(case)):
                return file
            own.mkdir(parents=True, exist_ok=True)
            # Not a renaming: the folder of downloads may be a link to another disk.
            return Path(shutil.move(file, own / file.name))
