"""A case before it is checked: plain data that says where its files are."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from zoo_checker.config.settings import Tolerance
from zoo_checker.lfs import Pointer
from zoo_checker.results import CaseId, Reason, Source

OPERATOR_TIMEOUT = 60.0
MODEL_TIMEOUT = 1800.0


@dataclass(frozen=True)
class RemoteArchive:
    """A file of the zoo that a mirror must supply: an archive or a bare model."""

    path: str
    pointer: Pointer
    mirrors: tuple[str, ...]


@dataclass(frozen=True)
class HubFile:
    repo: str
    revision: str
    name: str


@dataclass(frozen=True)
class Exclusion:
    reason: Reason
    message: str


@dataclass(frozen=True, slots=True)
class Case:
    id: CaseId
    # Not a Path, which takes more memory than all the rest.
    location: str
    size: int = 0
    remote: RemoteArchive | None = None
    hub: HubFile | None = None
    # Which of its file's cases it is, if that has several.
    entry: str | None = None
    tags: tuple[str, ...] = ()
    tolerance: Tolerance = Tolerance()
    timeout: float = MODEL_TIMEOUT
    exclusion: Exclusion | None = None
    # onnx's own cases: a failure needs no second look at whether model and inputs are valid.
    vetted: bool = False
    # For outputs that were inner values of a model: the rounding noise to allow, by name.
    noise: Mapping[str, float] | None = None
    from_zoo: bool = False
    # The bare model beside a zoo archive, for when no mirror has the archive.
    fallback: "Case | None" = None

    @property
    def is_cut(self) -> bool:
        """Whether it was cut out of a model, with the reference's values as its data."""
        return self.noise is not None

    @property
    def is_exported(self) -> bool:
        """Whether it is a part of a Hub model that PyTorch must export. `entry` says which."""
        return bool(self.hub and self.entry)

    @property
    def path(self) -> Path:
        return Path(self.location)


@dataclass(frozen=True)
class Listing:
    """A source, and those of its cases that the user may choose from."""

    source: Source
    cases: tuple[Case, ...]
    # Lists the cases that only a wider source has, to say where a name is to be found.
    wider: Callable[[], "Listing"] | None = None
