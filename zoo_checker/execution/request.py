"""What the user asks for, and the toolchain, target and series that it comes to."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from zoo_checker.config.configuration import Configuration
from zoo_checker.config.series import check_name, series_config
from zoo_checker.config.settings import Layer, Settings, flags_for, settings_from
from zoo_checker.errors import SetupError
from zoo_checker.execution.task import Span
from zoo_checker.results import Config, Stage, Target, Toolchain
from zoo_checker.sources.rotation import Rotation
from zoo_checker.sources.selection import CaseFilter
from zoo_checker.sources.zoo import Zoo
from zoo_checker.toolchain.identify import identify
from zoo_checker.toolchain.locate import COMPILE, IMPORT, RUN, Tools
from zoo_checker.toolchain.probe import probe
from zoo_checker.toolchain.releases import tools_for
from zoo_checker.toolchain.target import resolve_target
from zoo_checker.toolchain.torch_mlir import locate_torch_mlir

DEFAULT_RETRIES = 1


@dataclass(frozen=True, kw_only=True)
class Request:
    workdir: Path
    # With none: the configuration's, else the zoo.
    sources: Sequence[str] = ()
    zoo: Zoo = Zoo()
    wishes: CaseFilter = CaseFilter()
    shard: tuple[int, int] | None = None
    rotation: Rotation | None = None
    force_clean: bool = False
    keep_models: bool = False
    # A version or a folder.
    iree: str | None = None
    iree_source: Path | None = None
    jobs: int | None = None
    scheduler: str | None = None
    retries: int | None = None
    # Whether a failure that history has not seen pass is checked again too.
    confirm_any_failure: bool = False
    benchmark: bool = False
    span: Span | None = None
    config: Configuration = field(default_factory=Configuration)
    # What the command line says, over the configuration.
    flags: Layer = field(default_factory=dict)

    @property
    def settings(self) -> Settings:
        return self.config.settings(self.flags)

    @property
    def retries_in_force(self) -> int:
        return next(
            n for n in (self.retries, self.config.retries, DEFAULT_RETRIES) if n is not None
        )

    @property
    def benchmarks(self) -> bool:
        return self.benchmark or self.config.benchmark

    def with_iree(self, iree: str | None) -> "Request":
        """None keeps this one's."""
        return replace(self, iree=iree, iree_source=None) if iree else self

    def arguments(self) -> tuple[str, ...]:
        """Returns the flags that check any one case again in the same way."""
        first = self.span.first if self.span and self.span.skips(Stage.IMPORT) else None
        valued = (("--config", self.config.given_as), ("--iree", self.iree), ("--from", first))
        words = (word for flag, value in valued if value for word in (flag, str(value)))
        return (*words, *flags_for(self.flags))


@dataclass(frozen=True)
class Setup:
    tools: Tools
    toolchain: Toolchain
    target: Target
    series: Config
    # Versions by name.
    other_importers: dict[str, str]

    @property
    def executables(self) -> dict[str, tuple[str, ...]]:
        """What to start for each of IREE's tools that a case needs."""
        names = (IMPORT, COMPILE, RUN) if self.target.device else (IMPORT, COMPILE)
        return {name: self.tools.executable(name) for name in names}


def set_up(request: Request) -> Setup:
    """Raises SetupError for whatever would spoil every case."""
    settings = request.settings
    require_text(request.arguments())
    if settings.name is not None:
        check_name(settings.name)
    request.workdir.mkdir(parents=True, exist_ok=True)
    tools = tools_for(request.iree, request.workdir)
    toolchain = identify(tools, request.iree_source)
    target = resolve_target(tools, settings)
    probe(tools, settings, target, request.workdir)
    # A configuration's name stands for what the file says, and not for a route added to it.
    added = () if "name" in request.flags else settings_from([request.flags]).route
    series = series_config(settings, target, added)
    series = structs.replace(series, digest=request.config.digest(request.flags))
    return Setup(tools, toolchain, target, series, _other_importers(settings))


def require_text(words: Sequence[str]) -> None:
    if odd := next((word for word in words if re.search("[\ud800-\udfff]", word)), None):
        raise SetupError(f"{os.fsencode(odd)!r} is not UTF-8 text, so history cannot hold it")


def _other_importers(settings: Settings) -> dict[str, str]:
    if not settings.torch_mlir:
        if settings.torch_to_linalg:
            raise SetupError("--torch-to-linalg needs --torch-mlir DIR")
        return {}
    found = locate_torch_mlir(Path(settings.torch_mlir), to_linalg=settings.torch_to_linalg)
    return {"torch-mlir": found.version}
