"""What a child costs in processor time and memory."""

import resource
import sys
from contextlib import suppress

import psutil

_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Meter:
    def __init__(self, pid: int) -> None:
        self._process = psutil.Process(pid)
        self.cpu_seconds = 0.0
        self.peak_memory = 0

    def resident_bytes(self, *, whole_tree: bool) -> int:
        """Finding the tree means reading every process of the machine."""
        total = 0
        with suppress(psutil.Error):
            descendants = self._process.children(recursive=True) if whole_tree else ()
            for process in (self._process, *descendants):
                with suppress(psutil.Error):
                    total += process.memory_info().rss
        return total

    def sample(self) -> None:
        self.peak_memory = max(self.peak_memory, self.resident_bytes(whole_tree=False))

    def settle(self, usage: resource.struct_rusage) -> None:
        """With the system's account of the ended process, and of the children it waited for."""
        self.cpu_seconds = usage.ru_utime + usage.ru_stime
        # A child's peak starts from ours, so below that only the samples tell.
        if usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss:
            self.peak_memory = usage.ru_maxrss * _MAXRSS_UNIT
