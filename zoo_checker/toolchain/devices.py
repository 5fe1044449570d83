"""Asks the runtime which devices this machine has."""

import re

from zoo_checker.errors import SetupError
from zoo_checker.processes.child import Exit, run
from zoo_checker.toolchain.identify import QUERY_LIMITS
from zoo_checker.toolchain.locate import RUN, Tools
from zoo_checker.toolchain.signatures import first_error

_DEVICE = re.compile(r"^[\w-]+://\S*", re.MULTILINE)
_DRIVER = re.compile(r"^ *([\w-]+): ", re.MULTILINE)
_CHIP_PATTERNS = {
    "hip": (r"gpu-arch-name: (gfx\w+)", r"\1"),
    "cuda": (r"gpu-compute-capability: (\d+)\.(\d+)", r"sm_\1\2"),
}


def driver_of(device: str) -> str:
    return device.partition(":")[0]


def list_devices(tools: Tools) -> list[str]:
    """The devices of every driver that works. A broken driver has none."""
    together = _ask(tools, "--list_devices")
    if together.ok:
        return _DEVICE.findall(together.output)
    # One driver that cannot start, such as CUDA's on a login node, fails the whole listing.
    drivers = _DRIVER.findall(_ask(tools, "--list_drivers").output)
    answers = (_ask(tools, f"--list_devices={driver}") for driver in drivers)
    if found := [device for one in answers if one.ok for device in _DEVICE.findall(one.output)]:
        return found
    raise SetupError(f"{tools.runtime} --list_devices failed: {together.summary}")


def require_device(tools: Tools, device: str) -> None:
    present = list_devices(tools)
    if driver_of(device) not in map(driver_of, present):
        raise SetupError(
            f"there is no device {device}; this machine has {', '.join(present)}"
            f"{driver_trouble(tools, driver_of(device))}"
        )


def driver_trouble(tools: Tools, driver: str) -> str:
    """Why a driver that is installed does not start, in brackets; else nothing."""
    ended = _ask(tools, f"--list_devices={driver}")
    error = first_error(ended.output)
    is_installed = not ended.ok and not error.startswith(("UNAVAILABLE", "NOT_FOUND"))
    return f" (the {driver} driver fails: {error or ended.summary})" if is_installed else ""


def chip_of(tools: Tools, device: str) -> str | None:
    """The architecture of `hip`, `hip://1` or `hip://GPU-…`, as the compiler spells it."""
    driver, _, which = device.partition("://")
    if driver not in _CHIP_PATTERNS:
        return None
    dump = _ask(tools, f"--dump_devices={driver}").output
    sections = dump.split("# --device=")[1:] or [dump]
    if which.isdecimal():
        sections = sections[int(which) :]
    elif which:
        sections = [section for section in sections if section.startswith(device)]
    pattern, spelling = _CHIP_PATTERNS[driver]
    found = re.search(pattern, sections[0]) if sections else None
    return found.expand(spelling) if found else None


def _ask(tools: Tools, flag: str) -> Exit:
    return run([*tools.executable(RUN), flag], QUERY_LIMITS)
