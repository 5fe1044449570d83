"""Downloads a zoo archive from the first mirror that has the right bytes."""

import logging
import ssl
from collections.abc import Callable
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING
from urllib.parse import quote

from zoo_checker.errors import NotChecked, Stopped
from zoo_checker.lfs import Pointer
from zoo_checker.results import Reason, without_credentials
from zoo_checker.sources.case import RemoteArchive
from zoo_checker.sources.files import sha256_of, size_of

if TYPE_CHECKING:
    from httpx import Response

logger = logging.getLogger(__name__)

_ATTEMPTS = 4
_MAX_PAUSE_SECONDS = 60
_WORTH_RETRYING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)

OnProgress = Callable[[str, int, int], None]


class _Refused(Exception):
    """This mirror will not serve the file, however often we ask."""


class _Hiccup(Exception):
    """The same request may work next time."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


@dataclass(frozen=True)
class Downloader:
    stop: Event
    on_progress: OnProgress = field(default=lambda *_: None)
    first_pause: float = 0.5
    stall_seconds: float = 30

    def download(self, remote: RemoteArchive, destination: Path) -> None:
        """`destination` appears only when whole and right. A part is kept for the next try."""
        part = destination.with_name(destination.name + ".part")
        problems = []
        for mirror in remote.mirrors:
            url = f"{mirror.rstrip('/')}/{quote(remote.path)}"
            logger.info("Downloading %s", without_credentials(url))
            try:
                self._from_mirror(url, remote, part)
            except _Refused as problem:
                problems.append(without_credentials(f"{mirror}: {problem}"))
            else:
                part.rename(destination)
                return
        raise NotChecked(Reason.DOWNLOAD, f"cannot download {remote.path}: {'; '.join(problems)}")

    def _from_mirror(self, url: str, remote: RemoteArchive, part: Path) -> None:
        failures = 0
        furthest = size_of(part)
        while True:
            resumed = size_of(part) > 0
            try:
                self._transfer(url, remote, part)
                _verify(part, remote.pointer, resumed)
                return
            except _Hiccup as hiccup:
                # A poor line that keeps delivering new bytes deserves to go on.
                failures = 1 if size_of(part) > furthest else failures + 1
                furthest = max(furthest, size_of(part))
                if failures == _ATTEMPTS:
                    raise _Refused(str(hiccup)) from hiccup
                pause = max(hiccup.retry_after, self.first_pause * 2 ** (failures - 1))
                logger.debug("Retrying %s: %s", remote.path, hiccup)
                if self.stop.wait(min(pause, _MAX_PAUSE_SECONDS)):
                    raise Stopped from hiccup

    def _transfer(self, url: str, remote: RemoteArchive, part: Path) -> None:
        # Imported late: a run that downloads nothing starts the sooner.
        import httpx

        if part.exists() and size_of(part) >= remote.pointer.size:
            return
        headers = {"Accept-Encoding": "identity"}
        if size_of(part):
            headers["Range"] = f"bytes={size_of(part)}-"
        try:
            with httpx.stream(
                "GET",
                url,
                headers=headers,
                follow_redirects=True,
                timeout=self.stall_seconds,
                verify=ssl.create_default_context(),
            ) as response:
                _check_status(response, part)
                self._receive(response, remote, part)
        except httpx.TransportError as error:
            problem = str(error) or type(error).__name__
            if "CERTIFICATE_VERIFY_FAILED" in problem:
                raise _Refused(problem) from error
            raise _Hiccup(problem) from error
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise _Refused(str(error)) from error

    def _receive(self, response: "Response", remote: RemoteArchive, part: Path) -> None:
        size = remote.pointer.size
        # A server may ignore the range and send everything.
        mode = "ab" if response.status_code == HTTPStatus.PARTIAL_CONTENT else "wb"
        try:
            with part.open(mode) as file:
                for chunk in response.iter_raw():
                    if self.stop.is_set():
                        raise Stopped
                    file.write(chunk)
                    if file.tell() > size:
                        break
                    self.on_progress(remote.path, file.tell(), size)
        finally:
            self.on_progress(remote.path, size, size)


def _check_status(response: "Response", part: Path) -> None:
    if response.is_success:
        return
    status = f"HTTP {response.status_code} {response.reason_phrase}".strip()
    if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
        part.unlink(missing_ok=True)
        raise _Hiccup(status)
    if response.is_server_error or response.status_code in _WORTH_RETRYING:
        retry_after = response.headers.get("Retry-After", "")
        raise _Hiccup(status, float(retry_after) if retry_after.isdecimal() else 0)
    raise _Refused(status)


def _verify(part: Path, pointer: Pointer, resumed: bool) -> None:
    if size_of(part) < pointer.size:
        raise _Hiccup(f"sent {size_of(part):,} of {pointer.size:,} bytes")
    if sha256_of(part) != pointer.sha256:
        part.unlink()
        problem = f"sent a file whose sha256 is not the zoo's {pointer.sha256}"
        # After resuming, the wrong bytes may be those that another mirror left.
        raise _Hiccup(problem) if resumed else _Refused(problem)
