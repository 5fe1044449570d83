"""Completes the user's flags into a target: backend, chip, and the device to run on, if any."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass

from zoo_checker.config.settings import Settings
from zoo_checker.errors import SetupError
from zoo_checker.processes.child import run
from zoo_checker.results import Target
from zoo_checker.toolchain.chips import chip_for_card
from zoo_checker.toolchain.commands import NO_THREADS
from zoo_checker.toolchain.demotion import DEMOTION, NO_DEMOTION
from zoo_checker.toolchain.devices import (
    chip_of,
    driver_of,
    driver_trouble,
    list_devices,
    require_device,
)
from zoo_checker.toolchain.flags import values_of, with_absolute_paths
from zoo_checker.toolchain.identify import QUERY_LIMITS
from zoo_checker.toolchain.locate import Tools

logger = logging.getLogger(__name__)

_CPU = "llvm-cpu"
_LOCAL_DEVICE = "local-sync"
_LOCAL_BACKENDS = "iree-hal-local-target-device-backends"
_DEFAULTS = {
    # IREE demotes by default, and an ONNX module then misreads its f64 inputs without a word.
    DEMOTION: NO_DEMOTION,
    # Cases already run side by side.
    NO_THREADS: f"--{NO_THREADS}",
}


@dataclass(frozen=True)
class _Backend:
    driver: str
    # Spellings differ between releases; the toolchain's help says which one it knows.
    chip_flags: tuple[str, ...] = ()
    default_chip: str | None = None


_BACKENDS = {
    # Not `host`: the CPU model changes verdicts, and nightly machines vary.
    _CPU: _Backend(_LOCAL_DEVICE, ("iree-llvmcpu-target-cpu",), "generic"),
    "vmvx": _Backend(_LOCAL_DEVICE),
    "vmvx-inline": _Backend(_LOCAL_DEVICE),
    "rocm": _Backend("hip", ("iree-rocm-target", "iree-hip-target"), "gfx942"),
    "cuda": _Backend("cuda", ("iree-cuda-target",), "sm_80"),
    "vulkan-spirv": _Backend("vulkan", ("iree-vulkan-target",)),
    "metal-spirv": _Backend("metal"),
}
_BACKEND_OF_DEVICE = {
    "hip": "rocm",
    "amdgpu": "rocm",
    "vulkan": "vulkan-spirv",
    "metal": "metal-spirv",
}


def resolve_target(tools: Tools, settings: Settings) -> Target:
    flags = with_absolute_paths(settings.compile_args)
    name, driver, completion = _backend_named_by(flags)
    backend = _BACKENDS.get(name, _Backend(name))
    device = _device(tools, settings, driver or backend.driver)
    flags += completion

    chip = next((v for flag in backend.chip_flags for v in values_of(flags, flag)[-1:]), None)
    card = None
    if chip is None and backend.default_chip:
        flag, chip = _chip_flag(tools, backend), backend.default_chip
        if device and (card := chip_of(tools, device)):
            chip = chip_for_card(tools, name, flag, card, chip, compile_only=settings.compile_only)
        flags.append(f"--{flag}={chip}")
        if name != _CPU:
            logger.info("Compiling for %s, %s", chip, _why_this_chip(chip, card))
    flags += [default for key, default in _DEFAULTS.items() if not values_of(flags, key)]

    run_flags = with_absolute_paths(settings.run_args)
    if device and not values_of(run_flags, "device"):
        run_flags.insert(0, f"--device={device}")
    return Target(
        backend=name,
        chip=chip,
        device_chip=card if card != chip else None,
        device=None if settings.compile_only else device,
        compile_flags=tuple(flags),
        run_flags=tuple(run_flags),
    )


def _why_this_chip(chip: str, card: str | None) -> str:
    if card is None:
        return "as no chip was named or found"
    if card == chip:
        return "the chip of this machine's device"
    return f"as this IREE does not know {card}, the chip of this machine's device"


def _backend_named_by(flags: Sequence[str]) -> tuple[str, str | None, list[str]]:
    """The first backend, a driver if the flags fix one, and what they need to be complete."""

    def first(flag: str) -> str | None:
        values = values_of(flags, flag)
        return values[0].partition(",")[0] if values else None

    if backend := first("iree-hal-target-backends"):
        return backend, None, []
    completion = []
    if spec := first("iree-hal-target-device"):
        # Written `hip`, `hip[0]`, `name=hip` or `#hal.device.target<"hip"…>`.
        found = re.search(r'"([\w-]+)"', spec) or re.match(r"(?:\w+=)?([\w-]+)", spec)
        device = found[1] if found else spec
        if device != "local":
            return _BACKEND_OF_DEVICE.get(device, device), device, []
    else:
        completion.append("--iree-hal-target-device=local")
    if backend := first(_LOCAL_BACKENDS):
        return backend, None, completion
    return _CPU, None, [*completion, f"--{_LOCAL_BACKENDS}={_CPU}"]


def _device(tools: Tools, settings: Settings, driver: str) -> str | None:
    in_run_args = values_of(settings.run_args, "device")
    if settings.device and in_run_args:
        raise SetupError("the device is given twice: by --device and in --run-args")
    if asked := settings.device or next(iter(in_run_args), None):
        require_device(tools, asked)
        return asked
    if settings.compile_only and tools.runtime is None:
        return None
    if driver == _LOCAL_DEVICE and tools.runtime:
        return driver
    if driver in map(driver_of, list_devices(tools)):
        return driver
    if not settings.compile_only:
        logger.warning(
            "This machine has no %s device%s: cases will be compiled, not run",
            driver,
            driver_trouble(tools, driver),
        )
    return None


def _chip_flag(tools: Tools, backend: _Backend) -> str:
    if len(backend.chip_flags) == 1:
        return backend.chip_flags[0]
    known = run([tools.compiler, "--help"], QUERY_LIMITS).output
    return next((f for f in backend.chip_flags if f"--{f}=" in known), backend.chip_flags[0])
