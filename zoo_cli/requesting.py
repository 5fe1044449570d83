"""From the flags that were given to the requests that they make."""

from pathlib import Path
from typing import Any

import click
from platformdirs import user_cache_path

from report.history.store import History
from zoo_checker.config.configuration import Configuration
from zoo_checker.config.files import load_configuration
from zoo_checker.execution.request import Request
from zoo_checker.execution.task import Span
from zoo_checker.results import Stage
from zoo_checker.sources.rotation import Rotation
from zoo_checker.sources.selection import CaseFilter
from zoo_checker.sources.zoo import Zoo
from zoo_cli.from_history import with_recorded_build
from zoo_cli.output_options import failing_rule
from zoo_cli.request_options import keeps_artifacts

_SETTINGS_AS_GIVEN = (
    "name",
    "device",
    "rtol",
    "atol",
    "int_tolerance",
    "timeout",
    "memory_limit",
    "mode",
    "dtype",
    "torch_mlir",
)


def workdir_of(given: dict[str, Any]) -> Path:
    return Path(given["workdir"] or user_cache_path("zoo-runner")).resolve()


def _span(given: dict[str, Any]) -> Span | None:

    if not keeps_artifacts(given):
        return None
    span = Span(Stage(given["first"] or Stage.IMPORT), Stage(given["until"] or Stage.VERIFY))
    if not span.reaches(span.first):
        raise click.UsageError(f"--until {span.last} comes before --from {span.first}")
    return span


def requests_from(given: dict[str, Any]) -> list[Request]:
    """One for each --config. A command need not have all of the groups above."""

    flags = {key: given[key] for key in _SETTINGS_AS_GIVEN if given[key] is not None}
    flags |= {
        key: True
        for key in ("compile_only", "static", "torch_to_linalg", "tosa_reference")
        if given[key]
    }
    flags |= {key: sum(map(tuple, given[key]), ()) for key in ("compile_args", "run_args")}
    flags["dimensions"], flags["inputs"] = dict(given["dim"]), dict(given.get("input", ()))
    configs = [load_configuration(name) for name in given["config"]] or [Configuration()]
    names = [config.settings(flags).name for config in configs]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise click.UsageError(f"two configurations would both be called {twice}")
    # Not by default: someone who checks one model is waiting for it.
    any_failure_fails = failing_rule(given) in ("failure", *([None] if given.get("model") else []))
    requests = [
        Request(
            workdir=workdir_of(given),
            sources=given["source"],
            zoo=Zoo(given["zoo"], given["mirror"]),
            wishes=CaseFilter(
                models=given.get("model", ()),
                tags=given.get("tag", ()),
                tests_files=given.get("tests_file", ()),
                skip_files=given.get("skip_file", ()),
                override_exclusions=given.get("override_exclusions", False),
            ),
            shard=given.get("shard"),
            rotation=_rotation(given.get("rotate") or config.rotate),
            force_clean=given["force_clean"],
            keep_models=given["keep_models"],
            iree=given.get("iree"),
            iree_source=given.get("iree_source"),
            jobs=given.get("jobs"),
            scheduler=given.get("scheduler"),
            retries=given.get("retries"),
            confirm_any_failure=given.get("update_expectations", False)
            or (any_failure_fails and bool(given.get("retries") or config.retries)),
            benchmark=given.get("benchmark", False),
            span=_span(given),
            config=config,
            flags=flags,
        )
        for config in configs
    ]
    history = History(given.get("historydir", Path("history")))
    return [with_recorded_build(request, history) for request in requests]


def _rotation(turns: int | None) -> Rotation | None:
    return Rotation(turns) if turns and turns > 1 else None
