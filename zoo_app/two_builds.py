"""One case under two builds: checks it with both, and then times the two in pairs."""

import logging
import time
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import inf

from msgspec import structs

from report.analysis.build_comparison import ComparedCase, exact_differences
from zoo_app.one_case import CaseUnderTest
from zoo_checker.errors import NotChecked, Stopped
from zoo_checker.processes.deadline import reminding
from zoo_checker.results import COMPILE_MEMORY, COMPILE_TIME, LATENCY, Difference, Status
from zoo_checker.timing.intervals import RISK
from zoo_checker.timing.timer import PairTimer
from zoo_checker.triage.lab import Examined, Lab

logger = logging.getLogger(__name__)

TIMED = (LATENCY, COMPILE_TIME, COMPILE_MEMORY)
_TIMES_THE_CHECK, _LEAST_SECONDS = 30, 120


@dataclass(frozen=True)
class Comparer:
    lab: Lab
    # The keys of the figures to time.
    timed: Collection[str]
    # How many comparisons share the risk of a false alarm.
    comparisons: int
    jobs: int
    alternates: bool = False

    def compare(
        self,
        base: CaseUnderTest,
        new: CaseUnderTest,
        deadline: float | None = None,
        latest: float = inf,
    ) -> ComparedCase:
        """Raises Stopped if the lab stops before there are verdicts.

        Timing ends at `deadline`, or else after the usual time for such a case, or at `latest`.
        """
        started = time.monotonic()
        with self._checked(base, new) as (before, after):
            now = time.monotonic()
            found = ComparedCase(before.result, new.request.config.annotated(after.result))
            if found.kind:
                return self._confirmed(found, base, new)
            if found.new.status is not Status.PASSED:
                return found
            usual = max(_LEAST_SECONDS, _TIMES_THE_CHECK * (now - started))
            figures, untimed = self._times(before, after, deadline or min(now + usual, latest))
        figures |= exact_differences(found.base, found.new)
        return replace(found, figures=figures, untimed=tuple(untimed))

    @contextmanager
    def _checked(self, *subjects: CaseUnderTest) -> Iterator[list[Examined]]:
        with ThreadPoolExecutor(min(self.jobs, len(subjects))) as threads:
            try:
                sides = list(threads.map(self._examine, subjects))
            except KeyboardInterrupt:
                self.lab.stop.set()
                raise
        try:
            yield sides
        finally:
            for side in sides:
                side.discard()

    def _examine(self, subject: CaseUnderTest) -> Examined:
        task = replace(subject.task, threaded=False, measures_layers=False)
        return self.lab.examine(task, subject.setup.tools)

    def _confirmed(
        self, found: ComparedCase, base: CaseUnderTest, new: CaseUnderTest
    ) -> ComparedCase:
        """Checks each failure again by itself, so that a flake is no difference between builds."""
        results = []
        for result, subject in ((found.base, base), (found.new, new)):
            is_flaky = False
            for _ in range(subject.task.retries if result.is_failure else 0):
                with self._checked(subject) as (again,):
                    is_flaky |= again.result.status is Status.PASSED
            results.append(structs.replace(result, flaky=result.flaky or is_flaky))
        return ComparedCase(results[0], results[1])

    def _times(
        self, base: Examined, new: Examined, deadline: float
    ) -> tuple[dict[str, Difference], list[str]]:
        risk = RISK / (self.comparisons * max(len(self.timed), 1))
        timer = PairTimer(base, new, risk, self.jobs, self.alternates)
        parts = {
            "latency": (timer.latency, {LATENCY}),
            "compilation": (timer.compilation, {COMPILE_TIME, COMPILE_MEMORY}),
        }
        due = {name: work for name, (work, keys) in parts.items() if keys.intersection(self.timed)}
        figures: dict[str, Difference] = {}
        untimed = []
        if due:
            # An importer keeps part of its compiler in the file cache.
            self.lab.end_warm_processes()

        def remind(seconds: float) -> None:
            logger.info("%s: timing in pairs (%.0f s so far)", new.result.case, seconds)

        with reminding(remind):
            for done, (name, work) in enumerate(due.items()):
                now = time.monotonic()
                try:
                    figures |= work(now + (deadline - now) / (len(due) - done))
                except NotChecked as problem:
                    untimed.append(f"The {name} was not timed: {problem}")
                except Stopped:
                    untimed.append(f"The {name} was not timed: the work was stopped first")
        if file := base.tools.replaced_file() or new.tools.replaced_file():
            return {}, [f"Nothing was timed: {file} was replaced meanwhile, as by a rebuild"]
        return {key: found for key, found in figures.items() if key in self.timed}, untimed
