"""What is measured of a case, and how far each figure must move before that means anything."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from math import nan
from operator import attrgetter
from struct import Struct
from typing import NamedTuple
from zlib import crc32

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
    # For a time: which of PACE_KEYS says how fast the machine was meanwhile.
    pace: int | None = None
    concern: Concern = Concern.PERFORMANCE

    def are_apart(self, one: float, other: float) -> bool:
        low, high = sorted((one, other))
        return high >= max(self.floor, self.ratio * low + self.slack)


PACE_KEYS = ("compile_pace", "latency_pace")

# docs/performance.md has the measurements that these margins rest on.
FIGURES = (
    Figure(
        key="compile_cpu_seconds",
        title="compile CPU time",
        unit="s",
        ratio=1.5,
        slack=0.5,
        feels_load=True,
        pace=0,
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
    Figure(key="latency_seconds", title="latency", unit="s", ratio=1.25, slack=2e-7, pace=1),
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


_RECENT = 12
_PACKED = Struct(f"qq{len(FIGURES)}d{len(PACE_KEYS)}f")
_VALUES = Struct(f"16x{len(FIGURES)}d")
_values_of = attrgetter(*(figure.key for figure in FIGURES), *PACE_KEYS)

# A case's last samples, oldest first. Packed, since a standing holds them for every case.
Recent = bytes


class Sample(NamedTuple):
    """One result's figures, and the conditions that they were measured in."""

    # A checksum of the kind of host and the case's digest.
    conditions: int
    # How many cases ran at once; 0 where the compiler had the spare cores.
    load: int
    # In the order of FIGURES, and then of PACE_KEYS. NaN for what was not measured.
    values: Sequence[float]

    def pace_for(self, figure: Figure) -> float:
        return nan if figure.pace is None else self.values[len(FIGURES) + figure.pace]

    def is_comparable(self, other: "Sample", figure: Figure) -> bool:
        has_same_load = self.load == other.load or not figure.feels_load
        return self.conditions == other.conditions and has_same_load


def samples_in(recent: Recent) -> list[Sample]:
    return [Sample(row[0], row[1], row[2:]) for row in _PACKED.iter_unpack(recent)]


def values_at(recent: Recent, position: int) -> tuple[float, ...]:
    return _VALUES.unpack_from(recent, position * _PACKED.size)


class Sampler:
    """For the results of one run."""

    def __init__(self, run: RunHeader) -> None:
        self._kind = run.host.kind if run.host else None
        self._jobs = run.host.jobs if run.host else 0
        # A CPU's model is a flag like any other, but another GPU is another machine.
        self._gpu = run.target.chip if run.target and run.target.accelerator else None

    def extended(self, recent: Recent, result: Result) -> Recent:
        if self._kind is None or result.module_bytes is None:
            return recent
        conditions = crc32(f"{result.host or self._kind} {self._gpu} {result.digest}".encode())
        values = [nan if value is None else value for value in _values_of(result)]
        sample = _PACKED.pack(conditions, 0 if result.threaded else self._jobs, *values)
        return (recent + sample)[-_RECENT * _PACKED.size :]
