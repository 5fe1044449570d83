"""Downloads on threads of their own, so that one can start early, and a stalled one be left."""

import shutil
from concurrent.futures import Future, wait
from pathlib import Path
from threading import Lock, Thread

from zoo_checker.errors import Stopped
from zoo_checker.locking import locked
from zoo_checker.results import CaseId, text_id
from zoo_checker.sources.case import Case, RemoteArchive
from zoo_checker.sources.download import Downloader
from zoo_checker.sources.hub import download_from_hub

_TICK_SECONDS = 0.1


class Transfers:
    """An archive that is found in `kept` stays there. A new one goes to `temporary`, if given."""

    def __init__(self, downloader: Downloader, kept: Path, temporary: Path | None) -> None:
        self.stop = downloader.stop
        self._downloader = downloader
        self._kept = kept
        self._temporary = temporary
        self._lock = Lock()
        self._started: dict[CaseId, Future[Path]] = {}

    def start(self, case: Case) -> None:
        with self._lock:
            if (case.remote or case.hub) and case.id not in self._started:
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
        if case.remote and self._temporary:
            shutil.rmtree(self._temporary / text_id(case.id), ignore_errors=True)

    def close(self) -> None:
        if self._temporary:
            shutil.rmtree(self._temporary, ignore_errors=True)

    def _transfer(self, case: Case, done: Future[Path]) -> None:
        try:
            if case.hub:
                done.set_result(download_from_hub(case.hub))
            elif case.remote:
                done.set_result(self._archive(case.remote, case.id))
        except BaseException as error:  # noqa: BLE001 - raised again for whoever waits
            done.set_exception(error)

    def _archive(self, remote: RemoteArchive, case: CaseId) -> Path:
        # Always by way of `kept`, where a later run finds the part of a download that broke off.
        archive = self._kept / f"{remote.pointer.sha256[:16]}-{Path(remote.path).name}"
        with locked(archive):
            if archive.exists():
                return archive
            self._downloader.download(remote, archive)
            if not self._temporary:
                return archive
            own = self._temporary / text_id(case)
            own.mkdir(parents=True, exist_ok=True)
            # Not a renaming: the folder of downloads may be a link to another disk.
            return Path(shutil.move(archive, own / archive.name))
