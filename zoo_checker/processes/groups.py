"""Process groups that do not outlive us."""

import os
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# Leads the group, and kills it when its pipe from us closes: so also after `kill -9` of the
# runner, and also grandchildren, which PR_SET_PDEATHSIG would miss.
_WATCHDOG = ("/bin/sh", "-c", "read _; kill -9 0")


class _ThisThread(threading.local):
    # None outside `reusing_groups`.
    spare: list["Group"] | None = None


_thread = _ThisThread()


class Group:
    def __init__(self) -> None:
        self._watchdog = subprocess.Popen(
            _WATCHDOG,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self.id = self._watchdog.pid

    @staticmethod
    def take() -> "Group":
        """Returns a spare one, or else a new one."""
        while _thread.spare:
            if (group := _thread.spare.pop())._watchdog.poll() is None:
                return group
            group.kill()
        return Group()

    def hand_back(self) -> None:
        """For a group in which nothing seems to run any more."""
        if _thread.spare is None:
            self.kill()
        else:
            _thread.spare.append(self)

    def kill(self) -> None:
        # Once the watchdog is reaped, its number may belong to someone else's group.
        if self._watchdog.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.id, signal.SIGKILL)
        self._watchdog.communicate()


@contextmanager
def reusing_groups() -> Iterator[None]:
    """Lets this thread's children follow each other in one group, which spares each a watchdog.

    What one of them has left in the background, with its output closed, lives until the end.
    """
    spare: list[Group] = []
    _thread.spare = spare
    try:
        yield
    finally:
        _thread.spare = None
        for group in spare:
            group.kill()
