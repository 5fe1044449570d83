"""Measures two commands in pairs, until their ratio is sure or the time is spent.

Two single-threaded processes that are pinned to one core take turns every few milliseconds, and so
meet the same neighbours on the machine. Anything else has to alternate, which takes far more pairs.
"""

import os
import random
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from threading import Event
from typing import Generic, TypeVar

from zoo_checker.errors import Stopped
from zoo_checker.results import Difference, Method
from zoo_checker.timing.file_cache import read_afresh
from zoo_checker.timing.intervals import estimate, is_settled

Value = TypeVar("Value")
# By their keys in a result.
Figures = Mapping[str, float]

CAN_PIN = hasattr(os, "sched_setaffinity")


@dataclass(frozen=True)
class Pairing(Generic[Value]):
    base: Callable[[], Value]
    new: Callable[[], Value]
    method: Method
    # How many pairs may run at once, each on a core of its own.
    lanes: int
    stop: Event
    # The tools' files that the sides do not share.
    files: Sequence[Path] = ()

    def one_round(self) -> list[tuple[Value, Value]]:
        """Returns base and new for each lane. Which of the two starts first is left to chance."""
        read_afresh(self.files)
        sides = (self.base, self.new)
        if self.method is Method.ALTERNATING:
            found = {side: sides[side]() for side in random.sample((0, 1), 2)}
            return [(found[0], found[1])]
        allowed = sorted(os.sched_getaffinity(0))
        cores = random.sample(allowed, min(self.lanes, len(allowed)))
        order = [(core, side) for core in cores for side in random.sample((0, 1), 2)]
        with ThreadPoolExecutor(len(order)) as threads:
            try:
                work = {key: threads.submit(_pinned, key[0], sides[key[1]]) for key in order}
                return [(work[core, 0].result(), work[core, 1].result()) for core in cores]
            except KeyboardInterrupt:
                self.stop.set()
                raise


def _pinned(core: int, measure: Callable[[], Value]) -> Value:
    # Of this thread alone, and so of the processes that it starts.
    os.sched_setaffinity(0, [core])
    return measure()


def measure_until_sure(
    pairing: Pairing[Figures], keys: Sequence[str], risk: float, deadline: float
) -> dict[str, Difference]:
    """Starts no round that would end after `deadline`, but the first. A stop ends it early."""
    pairs: list[tuple[Figures, Figures]] = []
    found: dict[str, Difference] = {}
    try:
        while True:
            started = time.monotonic()
            lanes = pairing.one_round()
            # They have had the same luck with the files, and so count as one pair.
            pairs += [_mean_of(lanes)] if pairing.files else lanes
            for key in keys:
                # A process can end before its memory is first looked at.
                if values := [(a[key], b[key]) for a, b in pairs if a[key] and b[key]]:
                    found[key] = estimate(values, risk, pairing.method)
            now = time.monotonic()
            if all(map(is_settled, found.values())) or now + (now - started) > deadline:
                break
    except Stopped:
        if not found:
            raise
    return found


def _mean_of(lanes: Sequence[tuple[Figures, Figures]]) -> tuple[Figures, Figures]:
    def mean(side: Sequence[Figures]) -> Figures:
        values = {key: [figures[key] for figures in side] for key in side[0]}
        return {key: geometric_mean(found) if all(found) else 0 for key, found in values.items()}

    return mean([base for base, _ in lanes]), mean([new for _, new in lanes])
