"""How one figure of a case differs between two builds."""

from enum import StrEnum

from msgspec import Struct

LATENCY, COMPILE_TIME, COMPILE_MEMORY = (
    "latency_seconds",
    "compile_cpu_seconds",
    "compile_peak_memory",
)
# "No change" means less than this.
RESOLUTION = 1.02


class Effect(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    NONE = "none"
    UNSURE = "unsure"


class Method(StrEnum):
    # Both at the same time, pinned to one core, by their processor time.
    SHARED_CORE = "shared-core"
    ALTERNATING = "alternating"
    # A figure without noise, taken once from each side.
    EXACT = "exact"
    # Both sides would run the very same thing, so neither was timed.
    EQUAL = "equal"


class Cost(Struct, frozen=True, gc=False):
    """The seconds of one dispatch or one pass on each side."""

    name: str
    base: float
    new: float


class Difference(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    base: float | None
    new: float | None
    # New over base, and its confidence interval. None where it cannot be told.
    ratio: float | None
    low: float | None
    high: float | None
    change: Effect
    method: Method
    pairs: int = 0
    # For a time that got worse: the parts that account for most of that.
    costs: tuple[Cost, ...] = ()

    @property
    def has_moved(self) -> bool:
        return self.change in (Effect.BETTER, Effect.WORSE)


class Paired(Struct, frozen=True, gc=False):
    """A case's times against those of an earlier build, both measured in the same minute."""

    # The two parts of that build's identity.
    build: str
    commit: str | None
    # By their keys in a result.
    figures: dict[str, Difference]

    @property
    def identity(self) -> tuple[str, str | None]:
        return self.build, self.commit
