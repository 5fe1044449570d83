"""How one verdict on a case relates to the next.

| before | after  | the case itself | kind          |
|--------|--------|-----------------|---------------|
| any    | same   | any             | none          |
| any    | other  | changed         | suite-changed |
| passed | failed | same            | regressed     |
| failed | passed | same            | fixed         |
| failed | failed | same            | changed       |

Beside a failure to import or compile, the case is the same if its model is, whatever its data.
A case that was only compiled is not the same as one that was run.
"""

import math
from enum import StrEnum
from functools import lru_cache
from operator import attrgetter
from typing import Any

from zoo_checker.results import Cause, Result, Status, are_one_cause

# What a verdict depends on besides IREE.
conditions = attrgetter("digest", "timeout", "memory_limit", "is_unrun")
_failure = attrgetter("stage", "cause", "signal")
# All of a result that a comparison or its wording depends on.
_SAYING = (
    *("status", "stage", "cause", "signal", "signature", "reason", "flaky", "verified"),
    *("reference", "timeout", "memory_limit", "expected", "issue"),
    *("within_rounding", "rules", "corrected"),
)
gist = attrgetter(*_SAYING, "digest", "model_digest", "also_passed")
_OUTLINE = (*_SAYING, "reference_suspect")
_outlined = attrgetter(*_OUTLINE)


class Kind(StrEnum):
    """In order of precedence."""

    REMOVED = "removed"
    UNCHECKED = "unchecked"
    FLAKY = "flaky"
    NEW = "new"
    SUITE_CHANGED = "suite-changed"
    REGRESSED = "regressed"
    FIXED = "fixed"
    CHANGED = "changed"


def have_one_gist(a: Result, b: Result) -> bool:
    """Is `gist(a) == gist(b)` in half the time, since a fold asks it of every result."""
    return (
        a.status == b.status and a.stage == b.stage and a.cause == b.cause
        and a.signal == b.signal and a.signature == b.signature and a.reason == b.reason
        and a.flaky == b.flaky and a.verified == b.verified and a.reference == b.reference
        and a.timeout == b.timeout and a.memory_limit == b.memory_limit
        and a.expected == b.expected and a.issue == b.issue
        and a.within_rounding == b.within_rounding and a.rules == b.rules
        and a.corrected == b.corrected and a.digest == b.digest
        and a.model_digest == b.model_digest and a.also_passed == b.also_passed
    )  # fmt: skip


def outline(result: Result) -> Result:
    """Enough for a row in a list of every case. It names no case, so that alike ones share it."""
    return _shared(*_outlined(result))


# Typed, or a timeout would be written as 60 or as 60.0 by which of them came first.
@lru_cache(maxsize=1024, typed=True)
def _shared(*values: Any) -> Result:
    return Result(case="", **dict(zip(_OUTLINE, values, strict=True)))


def compare_verdicts(before: Result, after: Result) -> Kind | None:
    if before.status is after.status and (
        after.status is Status.PASSED or fail_alike(before, after)
    ):
        return None
    if not are_alike(before, after):
        return Kind.SUITE_CHANGED
    if before.status is Status.PASSED:
        return Kind.REGRESSED
    return Kind.FIXED if after.status is Status.PASSED else Kind.CHANGED


def fail_alike(one: Result, other: Result) -> bool:
    return _failure(one) == _failure(other) and are_one_cause(one.signature, other.signature)


def are_alike(one: Result, other: Result) -> bool:
    """Whether a difference between the two verdicts can only be IREE's doing."""
    return are_comparable(one, other) and not _decided_by_limit(one, other)


def speaks_for(verdict: Result, other: Result) -> bool:
    """Whether `verdict` would have been the same under the conditions of `other`."""
    if _stopped_short_of(verdict, other):
        return False
    if verdict.digest != other.digest and not (
        verdict.needed_no_data and have_one_model(verdict, other)
    ):
        return False
    if verdict.status is not Status.PASSED:
        return not _hit_a_tighter_limit(verdict, other)
    limits = ((verdict.timeout, other.timeout), (verdict.memory_limit, other.memory_limit))
    return all((own or math.inf) <= (others or math.inf) for own, others in limits)


def are_comparable(one: Result, other: Result) -> bool:
    """Whether the two checked the same thing, as far as it mattered to how they ended."""
    if one.rules != other.rules and (one.corrected or other.corrected):
        return False
    if _stopped_short_of(one, other) or _stopped_short_of(other, one):
        return False
    if one.digest == other.digest:
        return True
    return (one.needed_no_data or other.needed_no_data) and have_one_model(one, other)


def have_one_model(one: Result, other: Result) -> bool:
    return one.model_digest is not None and one.model_digest == other.model_digest


def _stopped_short_of(result: Result, other: Result) -> bool:
    return result.is_unrun and not (other.is_unrun or other.needed_no_data)


def _decided_by_limit(before: Result, after: Result) -> bool:
    return _hit_a_tighter_limit(before, after) or _hit_a_tighter_limit(after, before)


def _hit_a_tighter_limit(result: Result, other: Result) -> bool:
    if result.cause is Cause.TIMEOUT:
        return (result.timeout or math.inf) < (other.timeout or math.inf)
    if result.cause is Cause.MEMORY:
        return (result.memory_limit or math.inf) < (other.memory_limit or math.inf)
    return False
