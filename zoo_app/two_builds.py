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
from zoo_checker.execution.confirming import unconfirmed
from zoo_checker.execution.task import Outcome
from zoo_checker.processes.deadline import reminding
from zoo_checker.results import (
    COMPILE_MEMORY,
    COMPILE_TIME,
    LATENCY,
    Difference,
    Reason,
    Result,
    Status,
)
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
            if found.kind or found.new.status is not Status.PASSED:
                return self._confirmed(found, base, new)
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
        """Checks each failure again by itself, so that a flake neither makes nor hides news."""
        before, passed = self._again(found.base, base)
        if not (found.kind or passed):
            return found
        after, _ = self._again(found.new, new)
        # What fails every time has regressed from a base that can pass.
        is_broken = after.is_failure and not after.flaky
        return ComparedCase(passed if passed and is_broken else before, after)

    def _again(self, result: Result, subject: CaseUnderTest) -> tuple[Result, Result | None]:
        """Returns the result as it then counts, and a pass if one of the attempts was that."""
        later: list[Result] = []
        for _ in range(subject.task.retries if result.is_failure else 0):
            with self._checked(subject) as (again,):
                later.append(again.result)
        if passed := next((one for one in later if one.status is Status.PASSED), None):
            return structs.replace(result, flaky=True), passed
        if later and all(one.status is Status.ERROR for one in later):
            reason = later[-1].reason or Reason.INTERNAL
            return unconfirmed(Outcome(result), reason, later[-1].message).result, None
        return result, None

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
        if len(due) > 1 and not (base.stages.run_command or new.stages.run_command):
            del due["latency"]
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
