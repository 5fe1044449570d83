"""What is measured of a case, and how far each figure must move before that means anything."""

from dataclasses import dataclass
from enum import StrEnum
from operator import attrgetter

from msgspec import Struct

from zoo_checker.results import Result, RunHeader


class Concern(StrEnum):
    PERFORMANCE = "performance"
    ACCURACY = "accuracy"


@dataclass(frozen=True, kw_only=True)
class Figure:
    """Less is better. Two values are apart from `ratio` times the lesser plus `slack`."""

    # Its name in a result.
    key: str
    title: str
    unit: str
    ratio: float
    slack: float = 0
    # Below it, no value is of interest.
    floor: float = 0
    is_noisy: bool = True
    # Whether the other cases that run meanwhile, and the compiler's threads, change it.
    feels_load: bool = False
    concern: Concern = Concern.PERFORMANCE

    def are_apart(self, one: float, other: float) -> bool:
        low, high = sorted((one, other))
        return high >= max(self.floor, self.ratio * low + self.slack)


# docs/performance.md has the measurements that these margins rest on.
FIGURES = (
    Figure(
        key="compile_cpu_seconds",
        title="compile CPU time",
        unit="s",
        ratio=1.5,
        slack=0.5,
        feels_load=True,
    ),
    Figure(
        key="compile_peak_memory",
        title="compile peak memory",
        unit="B",
        ratio=1.15,
        slack=8e6,
        feels_load=True,
    ),
    Figure(key="module_bytes", title="module size", unit="B", ratio=1.1, slack=500, is_noisy=False),
    Figure(key="latency_seconds", title="latency", unit="s", ratio=1.25, slack=2e-7),
    Figure(
        key="tolerance_used",
        title="share of the tolerance used",
        unit="%",
        ratio=10,
        floor=0.01,
        is_noisy=False,
        concern=Concern.ACCURACY,
    ),
)


class Sample(Struct, frozen=True, gc=False):
    """One result's figures, and the conditions that they were measured in."""

    digest: str | None
    machine: str
    # How many cases ran at once; 0 where the compiler had the spare cores.
    load: int
    # In the order of FIGURES.
    values: tuple[float | None, ...]

    def is_comparable(self, other: "Sample", figure: Figure) -> bool:
        is_alike = self.machine == other.machine and self.digest == other.digest
        return is_alike and (self.load == other.load or not figure.feels_load)


class Sampler:
    """For the results of one run."""

    def __init__(self, run: RunHeader) -> None:
        self._host, target = run.host, run.target
        # A CPU's model is a flag like any other, but another GPU is another machine.
        is_gpu = target and target.device and not target.device.startswith("local")
        self._gpu = f" {target.chip}" if target and is_gpu else ""
        self._machine = run.host.kind + self._gpu if run.host else ""

    def sample(self, result: Result) -> Sample | None:
        if self._host is None or result.module_bytes is None:
            return None
        machine = result.host + self._gpu if result.host else self._machine
        load = 0 if result.threaded else self._host.jobs
        return Sample(result.digest, machine, load, _values(result))


_values = attrgetter(*(figure.key for figure in FIGURES))
