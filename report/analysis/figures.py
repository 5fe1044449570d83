"""What is measured of a case, and how far each figure must move before that means anything."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from math import nan
from operator import attrgetter
from struct import Struct
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike, NDArray

from report.analysis.setups import setup_words
from zoo_checker.results import Result, RunHeader, Status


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
    # Whether any machine that compiles for the same target gives the same value.
    is_portable: bool = False
    # For a time: the key that says how fast the machine was meanwhile.
    pace_key: str | None = None
    concern: Concern = Concern.PERFORMANCE

    @property
    def values_needed(self) -> int:
        """Before a step can be told."""
        return 3 if self.is_noisy else 1

    def are_apart(self, one: ArrayLike, other: ArrayLike) -> NDArray[np.bool_]:
        """NaN is apart from nothing."""
        low, high = np.minimum(one, other), np.maximum(one, other)
        return np.greater_equal(high, np.maximum(self.floor, self.ratio * low + self.slack))


def _exact(key: str, title: str, unit: str) -> Figure:
    """For a whole number of which any change is a step."""
    return Figure(
        key=key, title=title, unit=unit, ratio=1, slack=0.5, is_noisy=False, is_portable=True
    )


# docs/performance.md has the measurements that these margins rest on.
FIGURES = (
    Figure(
        key="compile_cpu_seconds",
        title="compile CPU time",
        unit="s",
        ratio=1.5,
        slack=0.5,
        feels_load=True,
        pace_key="compile_pace",
    ),
    Figure(
        key="compile_peak_memory",
        title="compile peak memory",
        unit="B",
        ratio=1.15,
        slack=8e6,
        feels_load=True,
    ),
    Figure(
        key="module_bytes",
        title="module size",
        unit="B",
        ratio=1.1,
        slack=500,
        is_noisy=False,
        is_portable=True,
    ),
    Figure(
        key="latency_seconds",
        title="latency",
        unit="s",
        ratio=1.25,
        slack=1e-6,
        pace_key="latency_pace",
    ),
    Figure(
        key="tolerance_used",
        title="share of the tolerance used",
        unit="%",
        ratio=10,
        floor=0.01,
        is_noisy=False,
        concern=Concern.ACCURACY,
    ),
    _exact("dispatches", "dispatches", ""),
    _exact("executables", "executables", ""),
    _exact("transient_memory", "transient memory", "B"),
    _exact("device_peak_memory", "peak device memory", "B"),
)
FIGURE_BY_KEY = {figure.key: figure for figure in FIGURES}


_RECENT = 12
_KEYS = (*(f.key for f in FIGURES), *(f.pace_key for f in FIGURES if f.pace_key))
# As long as a whole number of doubles, which `values_table` relies on.
_PACKED = Struct(f"={len(FIGURES)}d{len(_KEYS) - len(FIGURES)}fIqIII")
_ROW = np.dtype(
    [
        ("figures", "f8", len(FIGURES)),
        ("paces", "f4", len(_KEYS) - len(FIGURES)),
        *(("conditions", "u4"), ("load", "i8"), ("compiler", "u4")),
        *(("portable_conditions", "u4"), ("has_passed", "u4")),
    ]
)
_OLDEST_THAT_STAYS = (1 - _RECENT) * _PACKED.size
_values_of = attrgetter(*_KEYS)
_PASSED = Status.PASSED

# A case's last samples, oldest first. Packed, since a standing holds them for every case.
Recent = bytes


class Sample(NamedTuple):
    """One result's figures, and the conditions that they were measured in."""

    # In the order of _KEYS. NaN for what was not measured.
    values: Sequence[float]
    # A checksum of the kind of host and the case's digest.
    conditions: int
    # How many cases ran at once; 0 where the compiler had the spare cores.
    load: int
    # A checksum of the compiler's build and its flags.
    compiler: int
    # As `conditions`, without the kind of host unless the module is compiled for that.
    portable_conditions: int = 0
    has_passed: int = 0

    def value_of(self, figure: Figure) -> float:
        return self.values[_KEYS.index(figure.key)]

    def pace_for(self, figure: Figure) -> float:
        return self.values[_KEYS.index(figure.pace_key)] if figure.pace_key else nan

    def is_comparable(self, other: "Sample", figure: Figure) -> bool:
        if figure.is_portable:
            return self.portable_conditions == other.portable_conditions
        has_same_load = self.load == other.load or not figure.feels_load
        return self.conditions == other.conditions and has_same_load


def samples_in(recent: Recent) -> list[Sample]:
    return [Sample(row[: len(_KEYS)], *row[len(_KEYS) :]) for row in _PACKED.iter_unpack(recent)]


def values_table(recents: Sequence[Recent]) -> NDArray[np.float64]:
    """By figure, case and age, the newest last. NaN where there is no value."""
    # A double of all ones is a NaN.
    padded = b"".join([recent.rjust(_RECENT * _PACKED.size, b"\xff") for recent in recents])
    table = np.frombuffer(padded).reshape(len(recents), _RECENT, -1)
    return table[..., : len(FIGURES)].transpose(2, 0, 1)


def extremes(recents: Sequence[Recent]) -> NDArray[np.float64]:
    """Returns the least and the greatest values, each by case and figure. NaN without any."""
    # numpy reduces the first axis of a contiguous array several times as quickly as another.
    by_age = np.ascontiguousarray(values_table(recents).transpose(2, 1, 0))
    return np.stack([np.fmin.reduce(by_age), np.fmax.reduce(by_age)])


def last_samples(recents: Sequence[Recent]) -> NDArray[np.void]:
    """Returns a record for each, with the fields of a `Sample`, and its values as `figures`."""
    return np.frombuffer(b"".join([recent[-_PACKED.size :] for recent in recents]), _ROW)


class Sampler:
    """For the results of one run."""

    def __init__(self, run: RunHeader) -> None:
        self._kind = run.host.kind if run.host else None
        self._jobs = run.host.jobs if run.host else 0
        words = setup_words(run)
        self._compiler = crc32(repr((run.toolchain.identity, words)).encode())
        # A CPU's model is a flag like any other, but another GPU is another machine.
        target = run.target
        self._gpu = (target.device_chip or target.chip) if target and target.accelerator else None
        # The checksums of the conditions, but for the case's digest.
        self._of_host = crc32(f"{self._kind} {self._gpu} ".encode())
        self._of_machine = crc32(f"{run.host and run.host.machine} {self._gpu} ".encode())
        self._is_for_this_cpu = bool(
            re.search(r"(?:^|[= ])(?:host|native)(?: |$)", " ".join(words))
        )

    def extended(self, recent: Recent, result: Result) -> Recent:
        if self._kind is None or result.module_bytes is None:
            return recent
        digest = f"{result.digest}".encode()
        start = crc32(f"{result.host} {self._gpu} ".encode()) if result.host else self._of_host
        conditions = crc32(digest, start)
        values = [nan if value is None else value for value in _values_of(result)]
        load = 0 if result.threaded else self._jobs
        portable = conditions if self._is_for_this_cpu else crc32(digest, self._of_machine)
        has_passed = result.status is _PASSED
        sample = _PACKED.pack(*values, conditions, load, self._compiler, portable, has_passed)
        return recent[_OLDEST_THAT_STAYS:] + sample
