"""`check`: the command that runs when no other is named."""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from zoo_app import VERSION
from zoo_app.options import CheckOptions, ControlOptions
from zoo_checker.config.options import RunOptions, SelectionOptions, SourceOptions, ToolchainOptions
from zoo_checker.config.settings import Settings
from zoo_checker.errors import SetupError
from zoo_cli.flags import flags_of, options_from
from zoo_cli.help import FirstCommand
from zoo_cli.options import with_logging, without_short_equals

if TYPE_CHECKING:
    from zoo_checker.processes.warm import WarmPool


@click.command(cls=FirstCommand)
@flags_of(
    SourceOptions,
    SelectionOptions,
    Settings,
    ToolchainOptions,
    RunOptions,
    ControlOptions,
    CheckOptions,
)
@click.option("-p", "--print-paths", is_flag=True, help="List the selection and stop.")
@click.version_option(VERSION, "--version", message="Zoo Runner %(version)s")
@with_logging
@click.pass_context
def check(context: click.Context, /, print_paths: bool, **given: Any) -> int:
    """Import, compile, run and verify models with IREE; record the run and render the site."""
    options = options_from(CheckOptions, given)
    typed = sys.argv[1 + (sys.argv[1:2] == ["check"]) :] if context.obj is None else context.obj
    command = [word for word in typed if word != "--resume"]
    if options.resume and not _chooses_a_run(options) and context.parent is None:
        return _resume_last_command(context, options, command)
    if print_paths:
        from zoo_app.requesting import make_requests
        from zoo_cli.terminal import show_selection

        return show_selection(make_requests(options), options)

    pool = _pool_with_a_head_start(options)
    # From a shallow stack. Deep in other imports, CPython maps a new piece of stack for each of
    # thousands of calls, and numpy takes half as long again.
    import numpy as np  # noqa: F401

    from zoo_app.check import check as check_cases
    from zoo_cli.terminal import Terminal, show_report

    return show_report(check_cases(replace(options, command=tuple(command)), Terminal(), pool=pool))


def _chooses_a_run(options: CheckOptions) -> bool:
    """If not, --resume takes the whole command from the journal."""
    cases = (options.sources, options.config, options.zoo, options.models, options.tags)
    parts = (options.tests_files, options.skip_files, options.rerun, options.shard, options.rotate)
    series = options.settings.keys() & {"compile_args", "run_args", "device", "name"}
    return any((*cases, *parts, *series))


def _resume_last_command(context: click.Context, options: CheckOptions, added: list[str]) -> int:
    from zoo_app.requesting import work_folder
    from zoo_checker.execution.resuming import last_command

    command = [*last_command(work_folder(options)), *added]
    words = without_short_equals(check, [*command, "--resume"])
    with check.make_context(context.info_name, words, parent=context, obj=command) as resumed:
        return int(check.invoke(resumed))


def _pool_with_a_head_start(options: CheckOptions) -> "WarmPool":
    """Starts the importer, and for a file of its cases PyTorch, which load while we do."""
    from zoo_checker.frontends.python.warm_torch import mentions_torch, warm_torch
    from zoo_checker.processes.warm import WarmPool
    from zoo_checker.toolchain.locate import INSTALLED_IMPORTER, locate_tools

    pool = WarmPool()
    if not (options.iree or options.scheduler or "torch_mlir" in options.settings):
        files = (Path(source) for source in options.sources if source.endswith(".py"))
        with suppress(OSError, SetupError):
            if any(map(mentions_torch, files)):
                pool.start_early(warm_torch(locate_tools(None)))
        pool.start_early(INSTALLED_IMPORTER)
    return pool
