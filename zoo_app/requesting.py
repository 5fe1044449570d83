"""Turns options into a request for each configuration."""

from dataclasses import fields
from pathlib import Path

from joblib import cpu_count
from platformdirs import user_cache_path

from report.history.store import History
from zoo_app.from_history import with_recorded_build
from zoo_app.options import CaseOptions, CheckOptions, TriageOptions, WorkOptions
from zoo_checker.config.configuration import Configuration
from zoo_checker.config.files import load_configuration
from zoo_checker.config.options import SelectionOptions
from zoo_checker.errors import UsageError
from zoo_checker.execution.request import Request
from zoo_checker.execution.task import Span
from zoo_checker.results import Stage
from zoo_checker.sources.rotation import Rotation
from zoo_checker.sources.selection import CaseFilter
from zoo_checker.sources.zoo import Zoo

_MOST_TRIAGE_JOBS = 4


def work_folder(options: WorkOptions) -> Path:
    return Path(options.workdir or user_cache_path("zoo-runner")).resolve()


def make_requests(options: CheckOptions) -> list[Request]:
    """Loads the configurations, and returns a request for each."""
    _refuse_contradictions(options)
    configs = [load_configuration(name) for name in options.config] or [Configuration()]
    names = [config.settings(options.settings).name for config in configs]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise UsageError(f"two configurations would both be called {twice}")
    history = History(options.history)
    return [with_recorded_build(_request(options, config), history) for config in configs]


def triage_jobs() -> int:
    """Few, since each may compile most of a large model."""
    return min(_MOST_TRIAGE_JOBS, int(cpu_count()))


def single_request(options: CaseOptions) -> Request:
    """Returns the request of a use that works on one case."""
    shared = {member.name: getattr(options, member.name) for member in fields(CaseOptions)}
    if isinstance(options, SelectionOptions):
        if options.rotate:
            raise UsageError("--rotate goes only with a check, whose runs take the turns")
        shared |= {m.name: getattr(options, m.name) for m in fields(SelectionOptions)}
    jobs = options.jobs if isinstance(options, TriageOptions) else None
    request, *others = make_requests(CheckOptions(**shared, jobs=jobs or triage_jobs()))
    if others:
        raise UsageError("this command takes one --config")
    request.workdir.mkdir(parents=True, exist_ok=True)
    return request


def _request(options: CheckOptions, config: Configuration) -> Request:
    rule, turns = options.failing_rule, options.rotate or config.rotate
    any_failure_fails = rule == "failure" or (rule is None and bool(options.models))
    # Not by default: someone who checks one model is waiting for it.
    asks_for_retries = bool(options.retries or config.retries)
    return Request(
        workdir=work_folder(options),
        sources=options.sources,
        zoo=Zoo(options.zoo, options.mirrors),
        wishes=CaseFilter(
            models=options.models,
            tags=options.tags,
            tests_files=options.tests_files,
            skip_files=options.skip_files,
            override_exclusions=options.override_exclusions,
        ),
        shard=options.shard,
        rotation=Rotation(turns) if turns and turns > 1 else None,
        force_clean=options.force_clean,
        keep_models=options.keep_models,
        iree=options.iree,
        iree_source=options.iree_source,
        jobs=options.jobs,
        scheduler=options.scheduler,
        retries=options.retries,
        confirm_any_failure=options.update_expectations or (any_failure_fails and asks_for_retries),
        benchmark=options.benchmark,
        span=_span(options) if options.keeps_artifacts else None,
        config=config,
        flags=options.settings,
    )


def _span(options: CheckOptions) -> Span:
    span = Span(Stage(options.first or Stage.IMPORT), Stage(options.until or Stage.VERIFY))
    if not span.reaches(span.first):
        raise UsageError(f"--until {span.last} comes before --from {span.first}")
    return span


def _refuse_contradictions(options: CheckOptions) -> None:
    if options.rerun and options.shard:
        raise UsageError(
            "shards must agree whatever history they see, so --rerun cannot choose for them; "
            "use --failed-list and --tests-file"
        )
    if options.update_expectations and not options.config:
        raise UsageError("--update-expectations needs a --config file to update")
    if options.first == "run" and options.settings.get("compile_only"):
        raise UsageError("--from run with -C leaves nothing to do")
    for flag, is_given in {
        "--shard": options.shard,
        "--scheduler": options.scheduler,
        "--resume": options.resume,
        "--update-expectations": options.update_expectations,
        "--reproducers": options.reproducers,
        "--triage": options.triage,
        "--blockers": options.blockers,
        "--retime": options.retime,
    }.items():
        if is_given and options.keeps_artifacts:
            raise UsageError(f"{flag} does not go with --keep-artifacts, --from or --until")
