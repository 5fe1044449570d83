"""What to implement next: how many failing cases each cause would free, alone or with another."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from zoo_checker.results import CaseId

# For each failing case, the signatures of all that is known to block it.
Needs = Mapping[CaseId, frozenset[str]]


@dataclass(frozen=True)
class Gain:
    signatures: tuple[str, ...]
    # The cases that nothing else is known to block.
    freed: tuple[CaseId, ...]
    # How many cases any of the causes blocks, the freed ones included.
    blocked: int


@dataclass(frozen=True)
class Forecast:
    # Each with the most cases freed first.
    singles: list[Gain]
    # Only those that some case needs both of.
    pairs: list[Gain]
    failing: int
    # How many of the failing cases had their nodes checked alone.
    searched: int


def forecast(needs: Needs, searched: int) -> Forecast:
    waiting: dict[frozenset[str], list[CaseId]] = defaultdict(list)
    for case, signatures in needs.items():
        waiting[signatures].append(case)
    blocked = Counter(signature for signatures in needs.values() for signature in signatures)

    def gain(causes: frozenset[str]) -> Gain:
        parts = {causes, *(frozenset([cause]) for cause in causes)}
        freed = sorted(case for part in parts for case in waiting.get(part, ()))
        both = sum(causes <= signatures for signatures in needs.values()) if len(causes) > 1 else 0
        return Gain(tuple(sorted(causes)), tuple(freed), sum(blocked[c] for c in causes) - both)

    singles = (gain(frozenset([signature])) for signature in blocked)
    pairs = (gain(causes) for causes in waiting if len(causes) == 2)
    return Forecast(sorted(singles, key=_rank), sorted(pairs, key=_rank), len(needs), searched)


def _rank(gain: Gain) -> tuple[int, int, tuple[str, ...]]:
    return -len(gain.freed), -gain.blocked, gain.signatures
