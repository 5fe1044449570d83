"""What a closer look at a failure has found."""

from msgspec import Struct

_SLIGHT = 0.01


class Layer(Struct, frozen=True, array_like=True, gc=False):
    """One value of a model. An error is a norm relative to the value's, and None if not finite."""

    # Of the node that makes it: its position in the graph, its operator and its name.
    node: int
    operator: str
    name: str
    # Against the reference's result from IREE's own values before it.
    own_error: float | None
    # Against the reference's result from the model's inputs.
    accumulated_error: float | None
    # Whether its own error is more than rounding.
    is_wrong: bool


class Layers(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The error at each layer, from one run with inner values as outputs too."""

    rows: tuple[Layer, ...]
    # Whether the model's own outputs were right in that run, as when the fault needs a fusion.
    is_right_when_shown: bool = False

    @property
    def culprit(self) -> Layer | None:
        """The first wrong layer, but for one whose error is slight beside a later one's."""
        errors = {row: min(row.own_error or 1, 1) for row in self.rows if row.is_wrong}
        least = _SLIGHT * max(errors.values(), default=0)
        return next((row for row, error in errors.items() if error >= least), None)


class Blocker(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One failure, and the nodes that have it."""

    operator: str | None
    signature: str
    # By name. History keeps only the first few.
    nodes: tuple[str, ...]
    count: int
    # The dispatch that fails, where no node does by itself.
    dispatch: str | None = None


class Blockers(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """All that is known to keep a model from passing."""

    # The failures of nodes that were checked alone, in the order of the graph.
    alone: tuple[Blocker, ...] = ()
    # The model's own failure, if none of those is the same.
    together: Blocker | None = None
    # Distinct nodes: how many there are, and those for which a failure cannot be ruled out.
    distinct: int = 0
    unchecked: int = 0
    # Why the nodes were compiled and not run, or not checked at all.
    limit: str | None = None

    @property
    def signatures(self) -> frozenset[str]:
        return frozenset(one.signature for one in (*self.alone, self.together) if one)


class Triage(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a nightly found out about a regression, by bisecting and reducing it."""

    last_good: str | None = None
    first_bad: str | None = None
    # A link to the commits between the two.
    commits: str | None = None
    # In sentences: what the reduction found, and why either step gave nothing.
    remarks: tuple[str, ...] = ()
    # The smallest file that fails alike, if it is short: its name, its text and its command.
    file: str | None = None
    text: str | None = None
    command: str | None = None
