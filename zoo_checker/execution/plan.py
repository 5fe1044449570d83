"""Everything that is settled before the first case starts."""

import logging
import secrets
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import joblib

from zoo_checker.config.configuration import PASSES
from zoo_checker.config.patterns import last_part
from zoo_checker.config.settings import Settings
from zoo_checker.errors import SetupError
from zoo_checker.execution.host import this_host
from zoo_checker.execution.request import Request, Setup
from zoo_checker.execution.task import Task
from zoo_checker.results import (
    FORMAT,
    CaseId,
    Run,
    Selection,
    Shard,
    Target,
    run_id,
    without_credentials,
)
from zoo_checker.sources.case import Case, Listing
from zoo_checker.sources.catalog import list_sources
from zoo_checker.sources.files import stem
from zoo_checker.sources.selection import Chosen, UnknownName, matching, select, shard_of
from zoo_checker.sources.zoo import WHOLE_ZOO
from zoo_checker.toolchain.commands import NO_THREADS
from zoo_checker.toolchain.flags import values_of
from zoo_checker.toolchain.latency import require_benchmark_tool
from zoo_checker.toolchain.probe import probe
from zoo_checker.toolchain.target import resolve_target

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Plan:
    request: Request
    setup: Setup
    cases: Sequence[Case]
    # One for each case that is not skipped.
    tasks: Sequence[Task]
    jobs: int
    # The record of the run, so far without results.
    run: Run

    @property
    def listed(self) -> dict[CaseId, Path]:
        """Every case of the sources, with its file if it is selected."""
        every = (case for source in self.run.sources for case in source.listing)
        return dict.fromkeys(every, Path()) | {case.id: case.path for case in self.cases}


def libraries() -> dict[str, str]:
    return {package: version(package) for package in ("onnx", "onnxruntime")}


def choose_cases(request: Request) -> tuple[list[Listing], Chosen]:
    config, specs = request.config, _sources(request)
    if (request.zoo.location or request.zoo.mirrors) and not {"zoo", WHOLE_ZOO}.intersection(specs):
        logger.warning("--zoo and --mirror change nothing, since the zoo is not among the sources")
    listings = list_sources(
        specs,
        replace(request.zoo, mirrors=request.zoo.mirrors or config.mirrors),
        request.workdir,
        afresh=request.force_clean,
        base=config.path.parent if config.path and not request.sources else Path(),
    )
    listed = [case for listing in listings for case in listing.source.listing]
    if unmatched := config.unmatched_names(listed):
        examples = ", ".join(unmatched[:3])
        logger.warning("%s: %d name(s) match no case: %s", config.path, len(unmatched), examples)
    cases = [case for listing in listings for case in listing.cases]
    try:
        return listings, select(cases, request.wishes, config)
    except UnknownName as unknown:
        _point_to_a_wider_source(unknown.name, listings)
        raise


def _point_to_a_wider_source(name: str, listings: Sequence[Listing]) -> None:
    for wider in (listing.wider() for listing in listings if listing.wider):
        # Outside validated/, a model's file is named like the start of its folder.
        alike = matching(wider.cases, name) or matching(wider.cases, f"{stem(Path(name))}_*")
        if alike:
            typed = name if matching(wider.cases, name) else last_part(min(alike))
            raise SetupError(
                f"{name!r} is not among the zoo's validated models. To check it, type: "
                f"{shlex.join([*wider.source.arguments[:2], '-m', typed])}"
            )


def own_share(request: Request, chosen: Chosen) -> Sequence[Case]:
    return _share(request, chosen, *(request.shard or (1, 1)))


def _share(request: Request, chosen: Chosen, index: int, count: int) -> Sequence[Case]:
    # Dealt first and rotated after, so that shards never overlap, whatever history each sees.
    cases = shard_of(chosen.cases, index, count) if request.shard else chosen.cases
    return request.rotation.share_of(cases, chosen.named_exactly) if request.rotation else cases


def _shard(request: Request, chosen: Chosen) -> Shard | None:
    if request.shard is None:
        return None
    index, count = request.shard
    shares = (_share(request, chosen, n + 1, count) for n in range(min(count, len(chosen.cases))))
    whole = sorted(case.id for share in shares for case in share)
    return Shard(index=index, count=count, cases=tuple(whole))


def make_plan(request: Request, setup: Setup) -> Plan:
    started, jobs = datetime.now(UTC), request.jobs or joblib.cpu_count()
    if request.benchmarks and setup.target.device:
        require_benchmark_tool(setup.tools)
    listings, chosen = choose_cases(request)
    run = Run(
        format=FORMAT,
        id=run_id(started, secrets.token_hex(3)),
        started=started,
        config=setup.series,
        toolchain=setup.toolchain,
        target=setup.target,
        arguments=request.arguments(),
        benchmark=request.benchmark,
        retries=request.retries_in_force,
        host=this_host(jobs),
        packages=libraries() | setup.other_importers,
        selection=Selection(
            sources=tuple(map(without_credentials, _sources(request))),
            models=tuple(request.wishes.models),
            named_exactly=tuple(sorted(chosen.named_exactly)),
            digest=chosen.digest,
            rotate=request.rotation.turns if request.rotation else None,
        ),
        sources=tuple(listing.source for listing in listings),
        shard=_shard(request, chosen),
        results=(),
    )
    cases = own_share(request, chosen)
    checked = [case for case in cases if not case.exclusion]
    has_spare_cores = len(checked) < joblib.cpu_count() and not request.scheduler
    tasks = TaskMaker(request, setup, chosen.named_exactly, has_spare_cores=has_spare_cores)
    return Plan(
        request=request,
        setup=setup,
        cases=cases,
        tasks=list(map(tasks.for_case, checked)),
        jobs=jobs,
        run=run,
    )


def _sources(request: Request) -> Sequence[str]:
    return request.sources or request.config.sources or ("zoo",)


class TaskMaker:
    def __init__(
        self,
        request: Request,
        setup: Setup,
        named: frozenset[CaseId] = frozenset(),
        *,
        has_spare_cores: bool = False,
    ) -> None:
        self._request = request
        self._setup = setup
        self._named = named
        self._common = request.settings
        self._has_spare_cores = has_spare_cores
        self._targets: dict[tuple[object, ...], Target] = {(): setup.target}

    def for_case(self, case: Case) -> Task:
        request = self._request
        has_own = request.config.by_case.all_for(case.id)
        settings = request.config.settings(request.flags, case.id) if has_own else self._common
        own_flags = request.config.own_flags(case.id) if has_own else ()
        if settings.compile_only and self._setup.target.device:
            own_flags += ("-C",)
        if own_flags not in self._targets:
            self._targets[own_flags] = self._own_target(case, settings)
        return Task(
            case=case,
            settings=settings,
            target=self._targets[own_flags],
            own_flags=own_flags,
            keep_whatever_its_size=request.keep_models or case.id in self._named,
            span=request.span,
            expected=request.config.expectation_for(case.id)
            or (PASSES if request.confirm_any_failure else None),
            retries=request.retries_in_force,
            threaded=self._has_spare_cores and not values_of(settings.compile_args, NO_THREADS),
            benchmark=request.benchmarks,
        )

    def _own_target(self, case: Case, settings: Settings) -> Target:
        tools, common = self._setup.tools, self._setup.target
        settings = replace(settings, compile_only=settings.compile_only or not common.device)
        try:
            target = resolve_target(tools, settings)
            if target.backend != common.backend or target.device not in (None, common.device):
                raise SetupError("another target needs a configuration of its own")
            probe(tools, settings, target, self._request.workdir)
        except SetupError as error:
            where = f"{self._request.config.path}, flags for {case.id}"
            raise SetupError(f"{where}: {error}") from error
        return target
