"""The exact figures that IREE's tools report when asked: counts of dispatches, and memory.

Asking is our own doing. A tool that fails for that reason is run again without being asked.
No other failure is, since a second attempt that passed would hide it.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from zoo_checker.processes.child import Exit
from zoo_checker.toolchain.commands import MODULE_FILE
from zoo_checker.toolchain.failures import rejects_flags
from zoo_checker.toolchain.flags import values_of
from zoo_checker.toolchain.locate import COMPILE, RUN
from zoo_checker.toolchain.workbench import Workbench

_FILE = "statistics.json"
_DUMP = "iree-scheduling-dump-statistics"
_COUNTS = {
    "dispatches": ("execution", "dispatch-count"),
    "executables": ("executable", "executable-count"),
    "transient_memory": ("execution", "transient-memory-size"),
}
_FAILED_TO_COUNT = "compiled again without statistics, since the compiler failed while writing them"
_PRINT = "print_statistics"
_PRINTED = re.compile(r"^\[\[ \w+ memory statistics \]\]\n(?:.*B peak /.*\n)*\n?", re.MULTILINE)
_DEVICE_PEAK = re.compile(r"^ *DEVICE_LOCAL: +(\d+)B peak", re.MULTILINE)


def compile_with_counts(bench: Workbench, command: Sequence[str]) -> Exit:
    """Runs the compiler, which must succeed. `take_counts` then has its figures."""
    file = bench.folder / _FILE
    file.unlink(missing_ok=True)
    is_asked_already = any(_DUMP in word for word in command)
    flags = () if is_asked_already else (f"--{_DUMP}-format=json", f"--{_DUMP}-file={_FILE}")
    ended = bench.attempt(command, flags)
    if flags and not ended.ok:
        # The pass opens its file first, so an empty one means that the pass was running.
        was_counting = file.exists() and not file.stat().st_size
        file.unlink(missing_ok=True)
        # Naming our flags is not enough: a crash prints the whole command.
        naming = (line for line in ended.output.splitlines() if _DUMP in line)
        if not ended.exceeded and (was_counting or any(map(rejects_flags, naming))):
            bench.start_stage_over()
            ended = bench.attempt(command)
            if was_counting and ended.ok:
                bench.note(_FAILED_TO_COUNT)
    bench.require(COMPILE, ended, MODULE_FILE)
    return ended


def take_counts(bench: Workbench) -> dict[str, int]:
    """Returns the last compilation's figures by their keys in a result, and removes their file."""
    file = bench.folder / _FILE
    try:
        totals = msgspec.json.decode(file.read_bytes())["stream-aggregate"]
        found = {key: totals.get(part, {}).get(name) for key, (part, name) in _COUNTS.items()}
    except (OSError, msgspec.DecodeError, LookupError, TypeError, AttributeError):
        return {}
    finally:
        file.unlink(missing_ok=True)
    return {key: count for key, count in found.items() if isinstance(count, int)}


def run_with_peak(bench: Workbench, command: Sequence[str]) -> tuple[Exit, int | None]:
    """Runs a module, which must succeed. Also returns its peak of device memory in bytes."""
    flags = () if values_of(command, _PRINT) else (f"--{_PRINT}",)
    start = len(bench.log) + 1
    ended = bench.attempt(command, flags)
    peaks = list(map(int, _DEVICE_PEAK.findall(ended.output)))
    if flags and not ended.ok and f"flag '{_PRINT}' not recognized" in ended.output:
        bench.start_stage_over()
        ended = bench.attempt(command)
    elif flags:
        bench.log[start:] = _PRINTED.sub("", "\n".join([*bench.log[start:], ""])).splitlines()
        ended = replace(ended, output=_PRINTED.sub("", ended.output))
    bench.require(RUN, ended)
    return ended, sum(peaks) if peaks else None
