"""Asks the runtime which devices this machine has."""

import re

from zoo_checker.errors import SetupError
from zoo_checker.processes.child import run
from zoo_checker.toolchain.identify import QUERY_LIMITS
from zoo_checker.toolchain.locate import RUN, Tools

_CHIP_PATTERNS = {
    "hip": (r"gpu-arch-name: (gfx\w+)", r"\1"),
    "cuda": (r"gpu-compute-capability: (\d+)\.(\d+)", r"sm_\1\2"),
}


def driver_of(device: str) -> str:
    return device.partition(":")[0]


def list_devices(tools: Tools) -> list[str]:
    ended = run([*tools.executable(RUN), "--list_devices"], QUERY_LIMITS)
    if not ended.ok:
        raise SetupError(f"{tools.runtime} --list_devices failed: {ended.summary}")
    return re.findall(r"^[\w-]+://\S*", ended.output, re.MULTILINE)


def require_device(tools: Tools, device: str) -> None:
    present = list_devices(tools)
    if driver_of(device) not in map(driver_of, present):
        raise SetupError(f"there is no device {device}; this machine has {', '.join(present)}")


def chip_of(tools: Tools, device: str) -> str | None:
    """The architecture of `hip`, `hip://1` or `hip://GPU-…`, as the compiler spells it."""
    driver, _, which = device.partition("://")
    if driver not in _CHIP_PATTERNS:
        return None
    dump = run([*tools.executable(RUN), f"--dump_devices={driver}"], QUERY_LIMITS).output
    sections = dump.split("# --device=")[1:] or [dump]
    if which.isdecimal():
        sections = sections[int(which) :]
    elif which:
        sections = [section for section in sections if section.startswith(device)]
    pattern, spelling = _CHIP_PATTERNS[driver]
    found = re.search(pattern, sections[0]) if sections else None
    return found.expand(spelling) if found else None
