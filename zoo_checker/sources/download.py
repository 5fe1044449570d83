"""Downloads a file of the zoo from the first mirror that has the right bytes."""

import logging
import ssl
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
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
from zoo_checker.sources.mirrors import MirrorHealth, Supply, hub_authorization, requested_wait

if TYPE_CHECKING:
    from httpx import Response

logger = logging.getLogger(__name__)

_ATTEMPTS = 4
# The Hub counts requests in windows of five minutes.
_MAX_PAUSE_SECONDS = 310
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
    health: MirrorHealth = field(default_factory=MirrorHealth)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    def download(
        self, remote: RemoteArchive, destination: Path, *, has_fallback: bool = False
    ) -> None:
        """`destination` appears only when whole and right. A part is kept for the next try.

        With `has_fallback`, little is spent on a mirror that has stopped giving such files.
        """
        part = destination.with_name(destination.name + ".part")
        supplies = [(mirror, Path(remote.path).suffix) for mirror in remote.mirrors]
        problems = []
        for supply in sorted(supplies, key=self.health.has_stopped):
            try:
                if has_fallback and not self.health.is_worth_asking(supply):
                    raise _Refused("it has stopped giving such files")
                self._from_mirror(supply, remote, part, has_fallback)
            except _Refused as problem:
                problems.append(without_credentials(f"{supply[0]}: {problem}"))
            else:
                self.health.delivered(supply)
                part.rename(destination)
                return
        raise NotChecked(Reason.DOWNLOAD, f"cannot download {remote.path}: {'; '.join(problems)}")

    def _from_mirror(
        self, supply: Supply, remote: RemoteArchive, part: Path, has_fallback: bool
    ) -> None:
        url = f"{supply[0].rstrip('/')}/{quote(remote.path)}"
        logger.info("Downloading %s", without_credentials(url))
        failures = 0
        furthest = size_of(part)
        while True:
            resumed = size_of(part) > 0
            try:
                self._transfer(url, remote, part)
                _verify(part, remote.pointer, resumed)
                return
            except _Refused:
                self.health.failed(supply)
                raise
            except _Hiccup as hiccup:
                # A poor line that keeps delivering new bytes deserves to go on.
                has_advanced = size_of(part) > furthest
                failures = 1 if has_advanced else failures + 1
                furthest = max(furthest, size_of(part))
                if failures == _ATTEMPTS or not (has_advanced or hiccup.retry_after):
                    self.health.failed(supply)
                if failures == _ATTEMPTS or (has_fallback and self.health.has_stopped(supply)):
                    raise _Refused(str(hiccup)) from hiccup
                self._pause(hiccup, failures, remote)

    def _pause(self, hiccup: _Hiccup, failures: int, remote: RemoteArchive) -> None:
        pause = min(hiccup.retry_after + self.first_pause * 2 ** (failures - 1), _MAX_PAUSE_SECONDS)
        level = logging.INFO if hiccup.retry_after else logging.DEBUG
        logger.log(level, "Asking for %s again in %.0f s: %s", remote.path, pause, hiccup)
        if self.stop.wait(pause):
            raise Stopped from hiccup

    def _transfer(self, url: str, remote: RemoteArchive, part: Path) -> None:
        # Imported late: a run that downloads nothing starts the sooner.
        import httpx
        from socksio import SOCKSError

        if part.exists() and size_of(part) >= remote.pointer.size:
            return
        # httpx drops the token when a redirect leads to another host.
        headers = {"Accept-Encoding": "identity", **hub_authorization(url)}
        if size_of(part):
            headers["Range"] = f"bytes={size_of(part)}-"
        try:
            with httpx.stream(
                "GET",
                url,
                headers=headers,
                follow_redirects=True,
                timeout=self.stall_seconds,
                verify=self._tls,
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
        except (SOCKSError, ValueError) as error:
            raise _Refused(f"{error}; check ALL_PROXY, HTTPS_PROXY and HTTP_PROXY") from error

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
        raise _Hiccup(status, requested_wait(response.headers))
    raise _Refused(status)


def _verify(part: Path, pointer: Pointer, resumed: bool) -> None:
    if size_of(part) < pointer.size:
        raise _Hiccup(f"sent {size_of(part):,} of {pointer.size:,} bytes")
    if sha256_of(part) != pointer.sha256:
        part.unlink()
        problem = f"sent a file whose sha256 is not the zoo's {pointer.sha256}"
        # After resuming, the wrong bytes may be those that another mirror left.
        raise _Hiccup(problem) if resumed else _Refused(problem)
