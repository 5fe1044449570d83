"""A Python command that is slow to start, kept running between uses."""

import json
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Event

from zoo_checker.errors import NotChecked
from zoo_checker.processes.child import Child, Exit, Limits
from zoo_checker.results import Cause, Reason

_SERVER = Path(__file__).with_name("warm_server.py")
_START_LIMITS = Limits(seconds=300)
# Python keeps what a large model made it allocate, which would count against later cases.
_MAX_GROWTH_BYTES = 128 << 20


class WarmCommand:
    """Runs `module:function` of `python` as if from a shell. For one thread at a time."""

    def __init__(self, python: Path, entry_point: str, stop: Event) -> None:
        self._argv = (python, _SERVER, entry_point)
        self._stop = stop
        self._server: _Server | None = None

    def run(self, arguments: Sequence[str], cwd: Path, limits: Limits) -> Exit:
        was_used = self._server is not None
        ended = self._attempt(arguments, cwd, limits)
        if was_used and (ended.code < 0 or ended.exceeded is Cause.MEMORY):
            # What earlier models left in the process is our doing, so a fresh one decides.
            ended = self._attempt(arguments, cwd, limits)
        return ended

    def close(self) -> None:
        if self._server:
            self._server.close()
            self._server = None

    def _attempt(self, arguments: Sequence[str], cwd: Path, limits: Limits) -> Exit:
        reusable = False
        try:
            if not self._server:
                self._server = _Server(self._argv, self._stop)
                self._server.await_start()
            ended = self._server.request(arguments, cwd, limits)
            reusable = self._server.reusable
            return ended
        finally:
            if not reusable:
                self.close()


class _Server:
    def __init__(self, argv: Sequence[str | Path], stop: Event) -> None:
        self._argv = argv
        self._stop = stop
        self._idle_bytes = 0
        self._channel, theirs = socket.socketpair()
        with theirs:
            self._child = Child([*argv, str(theirs.fileno())], pass_fds=[theirs.fileno()])

    @property
    def reusable(self) -> bool:
        if not self._child.alive:
            return False
        return self._child.resident_bytes() - self._idle_bytes < _MAX_GROWTH_BYTES

    def await_start(self) -> None:
        started = self._await_reply(_START_LIMITS)
        if not started.ok or not self._child.alive:
            python, _, entry_point = self._argv
            raise NotChecked(
                Reason.TOOLCHAIN, f"{python} cannot start {entry_point}: {started.summary}"
            )
        self._idle_bytes = self._child.resident_bytes()

    def request(self, arguments: Sequence[str], cwd: Path, limits: Limits) -> Exit:
        # If the server has died, awaiting the reply tells how.
        with suppress(ConnectionError):
            self._channel.sendall(json.dumps([str(cwd), *arguments]).encode() + b"\n")
        return self._await_reply(limits)

    def close(self) -> None:
        self._child.close()
        self._channel.close()

    def _await_reply(self, limits: Limits) -> Exit:
        ended = self._child.watch(limits, self._stop, self._channel.fileno())
        if ended.exceeded:
            return ended
        with suppress(ConnectionError):
            if reply := self._channel.recv(1):
                return replace(ended, code=reply[0])
        last = self._child.watch(limits, self._stop)
        return replace(last, output=ended.output + last.output, seconds=ended.seconds)
