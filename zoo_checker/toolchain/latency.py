"""How long a compiled function takes, by iree-benchmark-module."""

import shutil
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import msgspec

from zoo_checker.errors import SetupError
from zoo_checker.processes.child import run
from zoo_checker.toolchain.locate import BENCHMARK, RUN, Tools
from zoo_checker.toolchain.workbench import Workbench

_REPORT = "benchmark.json"
_FLAGS = ("--benchmark_repetitions=5", "--benchmark_min_time=0.04s", f"--benchmark_out={_REPORT}")
_SUSPICIOUS_RATIO = 1.1
_MOST_TRIES = 5
_SECONDS = {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


class Latency(NamedTuple):
    seconds: float
    pace: int | None


class _Timing(msgspec.Struct):
    run_type: str
    real_time: float
    time_unit: str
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
    while len(measured) < _MOST_TRIES and (latency := _measured_once(bench, command[1:])):
        measured.append(latency)
        usual = last_time or (measured[0].seconds if measured[1:] else 0)
        if latency.seconds < _SUSPICIOUS_RATIO * usual:
            break
    return min(measured, key=lambda latency: latency.seconds, default=None)


def _measured_once(bench: Workbench, arguments: Sequence[str]) -> Latency | None:
    call = [word for word in arguments if not word.startswith("--output")]
    report = bench.folder / _REPORT
    try:
        report.unlink(missing_ok=True)
        argv = [*bench.tools.executable(BENCHMARK), *call, *_FLAGS]
        ended = run(argv, bench.limits, cwd=bench.folder, stop=bench.stop)
        timings = _timings(report.read_bytes()) if ended.ok else []
        why = ended.summary
    except (OSError, KeyError, msgspec.DecodeError) as error:
        timings, why = [], str(error)
    if not timings:
        bench.note(f"no latency, as {BENCHMARK} failed: {why}")
        return None
    # A mean, as the pace is: the fastest repetition may have met a calm that the pace missed.
    return Latency(float(f"{fmean(timings):.4g}"), ended.pace)


def _timings(content: bytes) -> list[float]:
    return [
        timing.real_time * _SECONDS[timing.time_unit]
        for timing in msgspec.json.decode(content, type=_Report).benchmarks
        if timing.run_type == "iteration" and not timing.error_occurred
    ]


# A released name.
def measure_latency(bench: Workbench, last_time: float | None) -> Latency | None:
    return time_call(bench, next(c for c in bench.commands if c[0] == RUN), last_time)
