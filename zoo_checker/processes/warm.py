"""Python programs that are slow to start, kept running between uses."""

import json
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from signal import SIGKILL
from threading import Condition, Event

import psutil

from zoo_checker.errors import Stopped
from zoo_checker.processes.child import NOT_FOUND, Child, Exit, Limits
from zoo_checker.processes.usage import Meter
from zoo_checker.processes.warm_server import FORK, PID_BYTES
from zoo_checker.results import Cause

_SERVER = Path(__file__).with_name("warm_server.py")
_START_LIMITS = Limits(seconds=300)
# Python keeps what a large model made it allocate, which would count against later cases.
_MAX_GROWTH_BYTES = 128 << 20
# Threads share a process until their waiting has cost as much as starting another would: this,
# or what the last start took.
_START_SECONDS = 1.0
_TICK_SECONDS = 0.1


@dataclass(frozen=True)
class Program:
    python: Path
    # `module:function`, the path of a script, or a package as for `python -m`.
    entry_point: str
    # Whether each use gets a copy of the loaded process, so that it can leave nothing behind.
    forks: bool = False
    # Added to our own environment.
    variables: tuple[tuple[str, str], ...] = ()


class WarmPool:
    """Runs programs as if from a shell, for any number of threads."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._servers: dict[Program, _Servers] = {}

    def start_early(self, program: Program) -> None:
        """Returns at once, so that the program loads while we do something else."""
        with self._changed:
            self._servers.setdefault(program, _Servers([])).idle.append(_Server(program))

    def run(
        self,
        program: Program,
        arguments: Sequence[str],
        cwd: Path,
        limits: Limits,
        stop: Event,
        guest: Path | None = None,
    ) -> Exit:
        """`guest` is a script to run in the program's place, with the libraries that it loaded."""
        request = [str(cwd), str(guest or ""), *arguments]
        server = self._borrow(program, stop)
        try:
            if server:
                ended = server.serve(request, limits, stop)
                # What earlier models left in the process is our doing, so a fresh one decides.
                if server.requests == 1 or (ended.code >= 0 and ended.exceeded is not Cause.MEMORY):
                    return ended
                server.close()
            server = _Server(program)
            return server.serve(request, limits, stop)
        finally:
            self._hand_back(program, server)

    def close(self) -> None:
        """Ends the processes that are not in use. The pool can start others."""
        with self._changed:
            for servers in self._servers.values():
                while servers.idle:
                    servers.idle.pop().close()

    def _borrow(self, program: Program, stop: Event) -> "_Server | None":
        """None if the caller is to start one."""
        with self._changed:
            servers = self._servers.setdefault(program, _Servers([]))
            while servers.busy and not servers.idle:
                if stop.is_set():
                    raise Stopped
                if servers.waited >= max(_START_SECONDS, servers.start_seconds):
                    servers.waited = 0
                    break
                since = time.monotonic()
                self._changed.wait(_TICK_SECONDS)
                # Any longer, and we were suspended.
                servers.waited += min(time.monotonic() - since, _TICK_SECONDS)
            servers.busy += 1
            return servers.idle.pop() if servers.idle else None

    def _hand_back(self, program: Program, server: "_Server | None") -> None:
        if server and not server.is_reusable:
            server.close()
        with self._changed:
            servers = self._servers[program]
            servers.busy -= 1
            if server:
                servers.start_seconds = server.start_seconds
                servers.idle += [server] if server.is_reusable else []
            self._changed.notify_all()


@dataclass
class _Servers:
    """The processes of one program."""

    idle: list["_Server"]
    busy: int = 0
    waited: float = 0
    start_seconds: float = 0


class _Server:
    def __init__(self, program: Program) -> None:
        self.requests = 0
        self.is_reusable = False
        self.start_seconds = 0.0
        self._program = program
        self._idle_bytes = 0
        self._channel, theirs = socket.socketpair()
        with theirs:
            argv = [str(program.python), str(_SERVER), program.entry_point, str(theirs.fileno())]
            argv += [FORK] if program.forks else []
            self._child = Child(argv, env=dict(program.variables), pass_fds=[theirs.fileno()])
        self._own_meter = self._child.meter

    def serve(self, request: Sequence[str], limits: Limits, stop: Event) -> Exit:
        self.is_reusable = False
        self.requests += 1
        if self.requests == 1:
            started = self._await_reply(_START_LIMITS, stop)
            if started.ok and not self._child.alive:
                # It may have been killed just after its reply.
                started = replace(started, code=self._child.watch(_START_LIMITS, stop).code)
            if started.code == -SIGKILL and not started.exceeded:
                return started
            if not started.ok or not self._child.alive:
                said = f"{self._program.python} cannot start {self._program.entry_point}"
                return Exit(NOT_FOUND, f"{said}: {started.summary}", 0)
            self._idle_bytes = self._size()
            self.start_seconds = self._child.meter.cpu_seconds_so_far()
        # If the server has died, awaiting the reply tells how.
        with suppress(ConnectionError, psutil.NoSuchProcess):
            self._channel.sendall(json.dumps(request).encode() + b"\n")
            if self._program.forks and (pid := self._channel.recv(PID_BYTES, socket.MSG_WAITALL)):
                # The copy alone: with the original, the memory that they share would count twice.
                self._child.meter = Meter(int.from_bytes(pid))
        ended = self._await_reply(limits, stop)
        self._child.meter = self._own_meter
        self.is_reusable = self._child.alive and self._size() - self._idle_bytes < _MAX_GROWTH_BYTES
        return ended

    def close(self) -> None:
        self.is_reusable = False
        self._child.close()
        self._channel.close()

    def _size(self) -> int:
        return self._child.meter.resident_bytes(whole_tree=False)

    def _await_reply(self, limits: Limits, stop: Event) -> Exit:
        ended = self._child.watch(limits, stop, self._channel.fileno())
        if ended.exceeded:
            return ended
        with suppress(ConnectionError):
            if reply := self._channel.recv(1):
                return replace(ended, code=reply[0])
        last = self._child.watch(limits, stop)
        return replace(last, output=ended.output + last.output, seconds=ended.seconds)
