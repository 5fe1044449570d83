"""How long a compiled function takes, by iree-benchmark-module."""

import shutil
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import msgspec

from zoo_checker.errors import NotChecked, SetupError
from zoo_checker.processes.child import Exit, run
from zoo_checker.results import Reason
from zoo_checker.toolchain.locate import BENCHMARK, RUN, Tools
from zoo_checker.toolchain.workbench import Workbench

_FLAGS = ("--benchmark_repetitions=5", "--benchmark_min_time=0.04s")
_SUSPICIOUS_RATIO = 1.1
_MOST_TRIES = 5
SECONDS_IN = {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


class Latency(NamedTuple):
    seconds: float
    pace: int | None


class CallTime(NamedTuple):
    """The seconds of one call."""

    wall: float
    processor: float


class _Timing(msgspec.Struct):
    run_type: str
    real_time: float
    time_unit: str
    cpu_time: float = 0
    error_occurred: bool = False


class _Report(msgspec.Struct):
    benchmarks: list[_Timing]


def require_benchmark_tool(tools: Tools) -> None:
    (path,) = tools.executable(BENCHMARK)
    if not shutil.which(path):
        raise SetupError(f"--benchmark needs {path}, which is missing")


def time_call(bench: Workbench, command: Sequence[str], last_time: float | None) -> Latency | None:
    """Measures the call that this command of iree-run-module makes. Trouble only leaves a note."""
    bench.await_quiet()
    measured: list[Latency] = []
    # The fastest try counts, since whatever disturbs a measurement only ever slows it.
    while len(measured) < _MOST_TRIES:
        if not (latency := _measured_once(bench, command)):
            return None
        measured.append(latency)
        usual = last_time or (measured[0].seconds if measured[1:] else 0)
        if latency.seconds < _SUSPICIOUS_RATIO * usual:
            break
    return min(measured, key=lambda latency: latency.seconds)


def _measured_once(bench: Workbench, command: Sequence[str]) -> Latency | None:
    try:
        timings, ended = benchmark(bench, command, _FLAGS)
    except NotChecked as problem:
        bench.note(f"no latency, as {problem}")
        return None
    # A mean, as the pace is: the fastest repetition may have met a calm that the pace missed.
    return Latency(float(f"{fmean(timing.wall for timing in timings):.4g}"), ended.pace)


def benchmark(
    bench: Workbench, command: Sequence[str], flags: Sequence[str], file: str = "benchmark.json"
) -> tuple[list[CallTime], Exit]:
    """Times the call that a command of iree-run-module makes, once for each repetition."""
    call = [word for word in command[1:] if not word.startswith("--output")]
    report = bench.folder / file
    try:
        report.unlink(missing_ok=True)
        argv = [*bench.tools.executable(BENCHMARK), *call, *flags, f"--benchmark_out={report.name}"]
        ended = run(argv, bench.limits, cwd=bench.folder, stop=bench.stop)
        if ended.ok and (timings := _timings(report.read_bytes())):
            return timings, ended
        why = ended.summary
    except (OSError, KeyError, msgspec.DecodeError) as error:
        why = str(error)
    finally:
        report.unlink(missing_ok=True)
    raise NotChecked(Reason.TOOLCHAIN, f"{BENCHMARK} failed: {why}")


def _timings(content: bytes) -> list[CallTime]:
    return [
        CallTime(timing.real_time * unit, timing.cpu_time * unit)
        for timing in msgspec.json.decode(content, type=_Report).benchmarks
        if timing.run_type == "iteration" and not timing.error_occurred
        for unit in [SECONDS_IN[timing.time_unit]]
    ]


# A released name.
def measure_latency(bench: Workbench, last_time: float | None) -> Latency | None:
    return time_call(bench, next(c for c in bench.commands if c[0] == RUN), last_time)
