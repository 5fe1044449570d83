"""This machine: what it is, and how much memory it has to spare."""

import os
import platform
import re
from contextlib import suppress
from pathlib import Path

import psutil

from zoo_checker.results import Host

# A virtual machine may give one name to several generations, so the numbers count too.
_CPU_FACTS = ("model name", "cpu family", "model", "CPU implementer", "CPU part")
# A container's limit, by cgroups version 2 and 1.
_LIMIT_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def this_host(jobs: int) -> Host:
    return Host(
        system=platform.system(),
        machine=platform.machine(),
        cpu=_cpu(),
        cores=os.cpu_count() or 1,
        memory=psutil.virtual_memory().total,
        jobs=jobs,
    )


def available_memory() -> int:
    limits = [psutil.virtual_memory().available]
    for path in _LIMIT_FILES:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_bytes()))
    return min(limits)


def _cpu() -> str:
    with suppress(OSError):
        lines = Path("/proc/cpuinfo").read_text(encoding="utf-8")
        facts = dict(re.findall(r"^(.*?)\s*: (.*)", lines, re.MULTILINE))
        return " ".join(facts[name] for name in _CPU_FACTS if name in facts)
    return platform.processor()
