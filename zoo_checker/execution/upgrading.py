"""Keeps a result comparable with a verdict of rules 1: an upgrade makes no news, and hides none."""

import math
from dataclasses import dataclass

from msgspec.structs import replace

from zoo_checker.execution.task import Task
from zoo_checker.results import Result, Status


@dataclass(frozen=True)
class FirstRules:
    """How rules 1 would have taken the case."""

    digest: str
    # Only where theirs was wider.
    atol: float = 0

    def comparable(self, result: Result, task: Task) -> Result:
        if result.mismatch and (result.mismatch.passing_atol or math.inf) <= self.atol:
            result = replace(result, corrected=True)
        before = task.before
        if before and before.rules == 1:
            old = [before, *task.set_aside]
        else:
            # Only the fix of a regression that was itself recorded under the first digest.
            old = [before] if before and result.status is Status.PASSED else []
        # Under another digest, news would read as suite-changed.
        has_news = any(o.digest == self.digest and o.signature != result.signature for o in old)
        return replace(result, digest=self.digest) if has_news else result
