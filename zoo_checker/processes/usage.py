"""What a child costs in processor time and memory."""

import resource
import sys
from contextlib import suppress
from statistics import fmean

import psutil

from zoo_checker.processes.pace import PROBER

_SAMPLE_SECONDS, _PROBE_SECONDS, _TREE_SECONDS = 0.02, 0.035, 0.1
_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Meter:
    def __init__(self, pid: int) -> None:
        self._process = psutil.Process(pid)
        self.cpu_seconds = 0.0
        # A child's peak starts from ours, so below that only samples tell.
        self._inherited = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _MAXRSS_UNIT
        self.restart()

    def restart(self, *, is_last: bool = False) -> None:
        """For the next piece of work, whose seconds count from 0. The last one is settled."""
        self._is_last = is_last
        self.peak_memory = 0
        self._paces: list[float] = []
        self._next_sample, self._next_probe, self._next_tree = 0.0, _PROBE_SECONDS, _TREE_SECONDS

    @property
    def pace(self) -> int | None:
        return round(fmean(self._paces)) if self._paces else None

    def cpu_seconds_so_far(self) -> float:
        with suppress(psutil.Error):
            times = self._process.cpu_times()
            return times.user + times.system
        return 0

    def resident_bytes(self, *, whole_tree: bool) -> int:
        return sum(self._sizes(whole_tree=whole_tree))

    def _sizes(self, *, whole_tree: bool) -> list[int]:
        """Finding the tree means reading every process of the machine."""
        sizes = []
        with suppress(psutil.Error):
            descendants = self._process.children(recursive=True) if whole_tree else ()
            for process in (self._process, *descendants):
                with suppress(psutil.Error):
                    sizes.append(process.memory_info().rss)
        return sizes

    def exceeds(self, limit: int | None, seconds: float, *, samples_children: bool = False) -> bool:
        """Also takes the samples. Resident memory: a limit on address space makes false crashes."""
        is_left_to_the_system = self._is_last and self.peak_memory > self._inherited
        if seconds >= self._next_sample and (samples_children or not is_left_to_the_system):
            self._next_sample = seconds + _SAMPLE_SECONDS
            self.peak_memory = max([self.peak_memory, *self._sizes(whole_tree=samples_children)])
        if seconds >= self._next_probe and (pace := PROBER.pace_beside(self._process)):
            self._next_probe = seconds + max(_PROBE_SECONDS, seconds / 20)
            self._paces.append(pace)
        if limit is None or seconds < self._next_tree:
            return False
        self._next_tree = seconds + _TREE_SECONDS
        return self.resident_bytes(whole_tree=True) > limit

    def settle(self, usage: resource.struct_rusage) -> None:
        """With the system's account of the ended process, and of the children it waited for."""
        self.cpu_seconds = usage.ru_utime + usage.ru_stime
        if (peak := usage.ru_maxrss * _MAXRSS_UNIT) > self._inherited:
            self.peak_memory = peak
