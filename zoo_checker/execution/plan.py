"""Everything that is settled before the first case starts."""

import os
import platform
import secrets
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import joblib
import psutil

from zoo_checker.config.series import check_name, series_config
from zoo_checker.config.settings import Settings
from zoo_checker.execution.workspace import Workspace
from zoo_checker.results import FORMAT, Host, Run, Selection, Target
from zoo_checker.sources.case import Case, Listing
from zoo_checker.sources.catalog import list_sources
from zoo_checker.sources.selection import Chosen, select
from zoo_checker.sources.urls import without_credentials
from zoo_checker.sources.zoo import Zoo
from zoo_checker.toolchain.identify import identify
from zoo_checker.toolchain.locate import Tools, locate_tools
from zoo_checker.toolchain.probe import probe
from zoo_checker.toolchain.target import resolve_target


@dataclass(frozen=True, kw_only=True)
class Request:
    workdir: Path
    sources: Sequence[str] = ("zoo",)
    models: Sequence[str] = ()
    zoo: Zoo = Zoo()
    override_exclusions: bool = False
    force_clean: bool = False
    keep_models: bool = False
    iree: Path | None = None
    iree_source: Path | None = None
    jobs: int | None = None
    settings: Settings = Settings()


@dataclass(frozen=True, kw_only=True)
class Plan:
    request: Request
    tools: Tools
    target: Target
    cases: Sequence[Case]
    jobs: int
    workspace: Workspace
    # The record of the run, so far without results.
    run: Run


def choose_cases(request: Request) -> tuple[list[Listing], Chosen]:
    listings = list_sources(
        request.sources, request.zoo, request.workdir, afresh=request.force_clean
    )
    cases = [case for listing in listings for case in listing.cases]
    return listings, select(cases, request.models, override_exclusions=request.override_exclusions)


def make_plan(request: Request) -> Plan:
    """Raises SetupError for whatever would spoil every case."""
    settings, started = request.settings, datetime.now(UTC)
    if settings.name is not None:
        check_name(settings.name)
    request.workdir.mkdir(parents=True, exist_ok=True)
    tools = locate_tools(request.iree)
    toolchain = identify(tools, request.iree_source)
    target = resolve_target(tools, settings)
    probe(tools, settings, target, request.workdir)
    listings, chosen = choose_cases(request)

    jobs = request.jobs or joblib.cpu_count()
    run = Run(
        format=FORMAT,
        id=f"{started:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}",
        started=started,
        config=series_config(settings, target),
        toolchain=toolchain,
        target=target,
        arguments=_arguments(request),
        host=Host(
            system=platform.system(),
            machine=platform.machine(),
            cores=os.cpu_count() or 1,
            memory=psutil.virtual_memory().total,
            jobs=jobs,
        ),
        packages={package: version(package) for package in ("onnx", "onnxruntime")},
        selection=Selection(
            sources=tuple(map(without_credentials, request.sources)),
            models=tuple(request.models),
            named_exactly=tuple(sorted(chosen.named_exactly)),
        ),
        sources=tuple(listing.source for listing in listings),
        results=(),
    )
    return Plan(
        request=request,
        tools=tools,
        target=target,
        cases=chosen.cases,
        jobs=jobs,
        workspace=Workspace(request.workdir, run.config.name, run.id),
        run=run,
    )


def _arguments(request: Request) -> tuple[str, ...]:
    """The flags that check any one case again in the same way."""
    settings = request.settings
    valued = [
        ("--iree", request.iree and request.iree.absolute()),
        ("--name", settings.name),
        ("-c", shlex.join(settings.compile_args) or None),
        ("--run-args", shlex.join(settings.run_args) or None),
        ("--device", settings.device),
        *(("--dim", f"{name}={size}") for name, size in settings.dimensions.items()),
        ("--rtol", settings.tolerance.rtol),
        ("--atol", settings.tolerance.atol),
        ("--int-tolerance", settings.tolerance.integer or None),
        ("--timeout", settings.timeout),
        ("--memory-limit", settings.memory_limit),
    ]
    switches = [("-C", settings.compile_only), ("--static", settings.static)]
    return (
        *(word for flag, value in valued if value is not None for word in (flag, str(value))),
        *(flag for flag, given in switches if given),
    )
