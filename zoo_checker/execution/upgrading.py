"""Keeps a result comparable with a verdict of rules 1: an upgrade makes no news, and hides none."""

import math
from dataclasses import dataclass

from msgspec.structs import replace

from zoo_checker.execution.task import Task
from zoo_checker.results import Result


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
        if not before or result.digest == self.digest:
            return result
        if before.rules == 1:
            old = [before, *task.set_aside]
        else:
            old = [before] if before.own_digest == result.digest else []
        # Under another digest, news would read as suite-changed.
        has_news = any(o.digest == self.digest and o.signature != result.signature for o in old)
        return replace(result, digest=self.digest, own_digest=result.digest) if has_news else result
