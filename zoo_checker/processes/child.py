"""One supervised process, with everything that it starts."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from zoo_checker.errors import Stopped
from zoo_checker.processes.output import CappedOutput
from zoo_checker.processes.usage import Meter
from zoo_checker.results import Cause

# A shell's exit statuses for a program that it cannot start.
NOT_EXECUTABLE, NOT_FOUND = 126, 127
# Leads the group, and kills it when its pipe from us closes: so also after `kill -9` of the
# runner, and also grandchildren, which PR_SET_PDEATHSIG would miss.
_WATCHDOG = ("/bin/sh", "-c", "read _; kill -9 0")
# Each look at a child costs it time, so they get rarer as it runs.
_FIRST_TICK_SECONDS, _LONGEST_TICK_SECONDS, _TICKS_PER_AGE = 0.04, 0.1, 3
_FIRST_NAP_SECONDS = 0.0005
_LONGEST_GAP_SECONDS = 1.0
_CHUNK_BYTES = 1 << 16
# More than a pipe holds, yet finite: a process that left the group could write for ever.
_DRAIN_CHUNKS = 32


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory: int | None = None
    # Whether the peak is looked for behind a wrapper script too, which costs more.
    samples_children: bool = False


@dataclass(frozen=True)
class Exit:
    """How a piece of work ended. A negative code is a signal."""

    code: int
    output: str
    seconds: float
    exceeded: Cause | None = None
    cpu_seconds: float = 0
    peak_memory: int = 0
    pace: int | None = None

    @property
    def ok(self) -> bool:
        return self.code == 0 and self.exceeded is None

    @property
    def summary(self) -> str:
        if self.exceeded:
            return f"stopped at its {'time' if self.exceeded is Cause.TIMEOUT else 'memory'} limit"
        last_line = self.output.strip().rpartition("\n")[2]
        return shortened(last_line) or f"exit status {self.code}"


def shortened(text: str, most: int = 400) -> str:
    """Puts a message on one line and cuts its middle, since the reason tends to come last."""
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most // 3]} [...] {line[-2 * most // 3 :]}"


class _Stopwatch:
    """Read every tick. A long gap means that we were suspended, which is not the child's time."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._last_read = time.monotonic()

    def read(self) -> float:
        now = time.monotonic()
        self._seconds += min(now - self._last_read, _LONGEST_GAP_SECONDS)
        self._last_read = now
        return self._seconds


class Child:
    def __init__(
        self,
        argv: Sequence[str | Path],
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        pass_fds: Sequence[int] = (),
    ) -> None:
        # With "error", a tool's warning would read as its failure.
        if "PYTHONWARNINGS" in os.environ:
            env = {"PYTHONWARNINGS": "", **(env or {})}
        self._watchdog = subprocess.Popen(
            _WATCHDOG,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        try:
            self._process = subprocess.Popen(
                argv,
                cwd=cwd,
                env={**os.environ, **env} if env else None,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=pass_fds,
                process_group=self._watchdog.pid,
            )
        except BaseException:
            self._watchdog.communicate()
            raise
        assert self._process.stdout
        self._pipe = self._process.stdout
        os.set_blocking(self._pipe.fileno(), False)
        self.meter = Meter(self._process.pid)
        self._end_fd = _readable_at_end_of(self._process.pid)

    @property
    def alive(self) -> bool:
        return not self._reap(os.WNOHANG)

    def watch(self, limits: Limits, stop: Event | None, reply_fd: int | None = None) -> Exit:
        """Collects output until the process ends, breaks a limit, or `reply_fd` is readable."""
        output, stopwatch = CappedOutput(), _Stopwatch()
        self.meter.restart(is_last=reply_fd is None)
        exceeded = self._wait(output, stopwatch, limits, stop, reply_fd)
        seconds = stopwatch.read()
        if exceeded or not self.alive:
            self._kill_group()
        for _ in range(_DRAIN_CHUNKS):
            if not self._read(output):
                break
        code, meter = self._process.returncode or 0, self.meter
        usage = meter.cpu_seconds, meter.peak_memory, meter.pace
        return Exit(code, output.text(), seconds, exceeded, *usage)

    def close(self) -> None:
        self._kill_group()
        self._pipe.close()
        if self._end_fd is not None:
            os.close(self._end_fd)
            self._end_fd = None

    def _wait(
        self,
        output: CappedOutput,
        stopwatch: _Stopwatch,
        limits: Limits,
        stop: Event | None,
        reply_fd: int | None,
    ) -> Cause | None:
        nap = _FIRST_NAP_SECONDS
        with selectors.PollSelector() as selector:
            for source in (self._pipe, self._end_fd, reply_fd):
                if source is not None:
                    selector.register(source, selectors.EVENT_READ)
            while self.alive:
                now = stopwatch.read()
                if stop and stop.is_set():
                    raise Stopped
                if now >= limits.seconds:
                    return Cause.TIMEOUT
                if self.meter.exceeds(limits.memory, now, samples_children=limits.samples_children):
                    return Cause.MEMORY
                tick = min(max(_FIRST_TICK_SECONDS, now / _TICKS_PER_AGE), _LONGEST_TICK_SECONDS)
                if not selector.get_map():
                    # Its output is closed, so it is most likely about to end.
                    time.sleep(nap)
                    nap = min(2 * nap, tick)
                elif self._pump(selector, output, tick):
                    break
        return None

    def _pump(self, selector: selectors.BaseSelector, output: CappedOutput, tick: float) -> bool:
        """Waits briefly for something to happen. True when a reply has come."""
        for key, _ in selector.select(tick):
            if key.fd == self._end_fd:
                # It only wakes us. A tracer may hold the exit status back a little longer.
                selector.unregister(key.fd)
            elif key.fileobj is not self._pipe:
                return True
            elif not self._read(output):
                selector.unregister(self._pipe)
        return False

    def _read(self, output: CappedOutput) -> bool:
        try:
            chunk = os.read(self._pipe.fileno(), _CHUNK_BYTES)
        except BlockingIOError:
            return False
        output.add(chunk)
        return bool(chunk)

    def _kill_group(self) -> None:
        # Once the watchdog is reaped, its number may belong to someone else's group.
        if self._watchdog.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._watchdog.pid, signal.SIGKILL)
            # It may have left the group.
            if self.alive:
                os.kill(self._process.pid, signal.SIGKILL)
            self._watchdog.communicate()
        self._reap(0)

    def _reap(self, options: int) -> bool:
        """True once it has ended. Popen's own waiting would throw its usage away."""
        if self._process.returncode is None:
            pid, status, usage = os.wait4(self._process.pid, options)
            if pid:
                self._process.returncode = os.waitstatus_to_exitcode(status)
                self.meter.settle(usage)
        return self._process.returncode is not None


def _readable_at_end_of(pid: int) -> int | None:
    """Only Linux has such a file. Elsewhere the end is polled for, and seen a little late."""
    with suppress(AttributeError, OSError):
        return os.pidfd_open(pid)
    return None


def run(
    argv: Sequence[str | Path],
    limits: Limits,
    *,
    cwd: Path | None = None,
    stop: Event | None = None,
    env: Mapping[str, str] | None = None,
) -> Exit:
    """Runs a command to its end. With `cwd`, the temporary files of a crash land there too."""
    child = Child(argv, cwd=cwd, env={**({"TMPDIR": "."} if cwd else {}), **(env or {})})
    try:
        return child.watch(limits, stop)
    finally:
        child.close()
