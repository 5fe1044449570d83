"""A run: what its cases share, and their results."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, Struct

from zoo_checker.results.names import CaseId, TextId, text_id
from zoo_checker.results.result import Result

FORMAT = 1

Moment = Annotated[datetime, Meta(tz=True)]


class Config(Struct, frozen=True, kw_only=True):
    """The series, and the flags, device and mode as the user gave them."""

    name: str
    compile_args: tuple[str, ...] = ()
    run_args: tuple[str, ...] = ()
    device: str | None = None
    static: bool = False
    # The ways into IREE that are not the default, such as "turbine" or "fp16".
    route: tuple[str, ...] = ()
    # Of all that the user asked, down to single cases' tolerances and expectations.
    digest: str | None = None


class Target(Struct, frozen=True, kw_only=True):
    """What the user's flags came to on this machine. Without a device, nothing ran."""

    backend: str
    chip: str | None = None
    # The device's own chip, where the compiler does not know it and `chip` stands in.
    device_chip: str | None = None
    device: str | None = None
    compile_flags: tuple[str, ...] = ()
    run_flags: tuple[str, ...] = ()

    @property
    def accelerator(self) -> str | None:
        """The driver of its device, unless that is the CPU."""
        driver = (self.device or "local").partition(":")[0]
        return None if driver.startswith("local") else driver


IREE = "IREE"


class Toolchain(Struct, frozen=True, kw_only=True):
    # Another only in imported history.
    project: str = IREE
    version: str
    commit: str | None = None
    build: str | None = None
    # What --iree would install it by. A release's own stamp names the nightly that it came from.
    release: str | None = None
    # Tells one local build from the next, as they name no version.
    fingerprint: str | None = None
    date: Moment | None = None
    author: str | None = None
    message: str | None = None

    @property
    def identity(self) -> tuple[str, str | None]:
        return self.build or self.version, self.commit or self.fingerprint


class Source(Struct, frozen=True, kw_only=True):
    prefix: str
    origin: str
    revision: str | None = None
    arguments: tuple[str, ...] = ()
    listing: tuple[CaseId, ...] = ()


class Selection(Struct, frozen=True, kw_only=True):
    sources: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    named_exactly: tuple[CaseId, ...] = ()
    # Of the cases that all this came to, in every shard.
    digest: str | None = None
    # The run checked only its share of them: one of this many.
    rotate: int | None = None


class Shard(Struct, frozen=True, kw_only=True):
    """Part `index` of `count`, from 1. `cases` is the whole selection, of all parts."""

    index: int
    count: int
    cases: tuple[CaseId, ...]


class Host(Struct, frozen=True, kw_only=True):
    system: str
    machine: str
    cpu: str = ""
    cores: int
    memory: int
    jobs: int

    @property
    def kind(self) -> str:
        """The same for machines whose measurements can be compared."""
        return text_id(f"{self.system} {self.machine} {self.cpu} {self.cores}")[:8]

    def label_within(self, run: "RunHeader") -> str | None:
        """For the results that it adds to a run whose own host may measure otherwise."""
        if run.host is None or run.host.jobs == self.jobs:
            return None if run.host and run.host.kind == self.kind else self.kind
        return f"{self.kind}-j{self.jobs}"


class RunHeader(Struct, frozen=True, kw_only=True):
    """The part of a run that stays small however many cases it has."""

    format: int
    id: str
    complete: bool = True
    config: Config
    toolchain: Toolchain
    started: Moment = datetime.fromtimestamp(0, UTC)
    finished: Moment | None = None
    target: Target | None = None
    arguments: tuple[str, ...] = ()
    # Apart from `arguments`, which also serve the commands that measure nothing.
    benchmark: bool = False
    host: Host | None = None
    packages: dict[str, str] = {}
    # The ids of the shards that this run was merged from, by their numbers.
    merged_from: dict[int, str] = {}
    # The ids of earlier records of this same run, which no longer count.
    supersedes: tuple[str, ...] = ()
    # The start of its build's first run, after which it sorts. None from an older Zoo Runner.
    sorts_as: Moment | None = None
    # How often a failure was tried again if it was known to be alarming. 0 if that is not recorded.
    retries: int = 0

    def __post_init__(self) -> None:
        for moment in filter(
            None, (self.started, self.finished, self.sorts_as, self.toolchain.date)
        ):
            try:
                moment.astimezone(UTC)
            except OverflowError:
                raise ValueError(f"the time {moment.isoformat()} is out of range") from None

    @property
    def order(self) -> tuple[datetime, datetime, str]:
        if (start := self.sorts_as) and start != self.started:
            # After any id, and then by its own start.
            last = f"~{self.started.astimezone(UTC):%Y%m%d%H%M%S%f} {self.id}"
            return self.toolchain.date or start, start, last
        return self.toolchain.date or self.started, self.started, self.id

    @property
    def compile_only(self) -> bool:
        return self.config.name.endswith(COMPILE_ONLY)

    def unlike(self, other: "RunHeader") -> str | None:
        """Why results of the two cannot be parts of one run."""
        mine, theirs = self._essentials(), other._essentials()
        differing = (name for name in mine if mine[name] != theirs.get(name, mine[name]))
        return next((f"{name} ({mine[name]} and {theirs[name]})" for name in differing), None)

    def _essentials(self) -> dict[str, str]:
        target = self.target or Target(backend="")
        parts = {
            "toolchains": tuple(
                dict.fromkeys((*self.toolchain.identity, self.toolchain.fingerprint))
            ),
            "configurations": (self.config.name,),
            "flags, tolerances, limits or expectations": (self.config.digest,),
            "targets": (target.backend, target.chip, target.device),
            "libraries": tuple(f"{name} {number}" for name, number in self.packages.items()),
        }
        return {name: " ".join(filter(None, words)) for name, words in parts.items()}


COMPILE_ONLY = ".compile-only"


class Run(RunHeader, frozen=True, kw_only=True):
    selection: Selection = Selection()
    sources: tuple[Source, ...] = ()
    # Never in history: a shard is merged first.
    shard: Shard | None = None
    results: Sequence[Result]

    @property
    def header(self) -> RunHeader:
        return RunHeader(**{name: getattr(self, name) for name in RunHeader.__struct_fields__})

    @property
    def text_ids(self) -> list[TextId]:
        return list(dict.fromkeys(name for result in self.results for name in result.texts))

    def _essentials(self) -> dict[str, str]:
        return {
            **super()._essentials(),
            "selections": self.selection.digest or "",
            "values of --rotate": str(self.selection.rotate or "none"),
        }
