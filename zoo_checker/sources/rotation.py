"""Chooses one night's share of a selection that is too large to check every night."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from zoo_checker.results import CaseId, text_id
from zoo_checker.sources.case import Case


@dataclass(frozen=True)
class Rotation:
    # How many runs it takes to reach every case.
    turns: int
    last_checked: Mapping[CaseId, datetime] = field(default_factory=dict)
    open_regressions: frozenset[CaseId] = frozenset()

    def share_of(self, cases: Sequence[Case], named: frozenset[CaseId]) -> list[Case]:
        """The cases that have waited longest, and besides them the regressed and the named."""

        def waiting_since(case: Case) -> tuple[float, str]:
            last = self.last_checked.get(case.id)
            # Ties go by a hash, since neighbours by name are alike, and often alike in size.
            return last.timestamp() if last else -math.inf, text_id(case.id)

        always = named | self.open_regressions
        queue = sorted(
            (c for c in cases if not c.exclusion and c.id not in always), key=waiting_since
        )
        resting = {case.id for case in queue[math.ceil(len(queue) / self.turns) :]}
        return [case for case in cases if case.id not in resting]
