"""`check`: its own flags, and what they start."""

import sys
import time
from typing import TYPE_CHECKING, Any

import click

from zoo_checker.config import values
from zoo_cli import options, output_options, request_options

if TYPE_CHECKING:
    from zoo_checker.processes.warm import WarmPool

# With none of these, --resume takes the whole command from the journal.
_CHOOSING_A_RUN = (
    *("source", "config", "zoo", "model", "tag", "tests_file", "skip_file", "rerun", "shard"),
    *("compile_args", "run_args", "device", "name", "rotate"),
)


@click.command()
@request_options.sources
@request_options.selection
@click.option(
    "--rerun",
    type=click.Choice(["failed", "regressed"]),
    help="Only the cases that did so in the configuration's last run.",
)
@click.option(
    "--shard", type=options.shard, metavar="I/N", help="One part of the selection, for merge."
)
@click.option("-p", "--print-paths", is_flag=True, help="List the selection and stop.")
@request_options.settings
@request_options.toolchain
@request_options.jobs
@click.option("--scheduler", metavar="ADDRESS", help="Check on this Dask cluster.")
@request_options.retries
@request_options.benchmark
@click.option(
    "--max-time", type=values.duration, metavar="TIME", help="Stop in good order, as in 5h30m."
)
@click.option("--resume", is_flag=True, help="Finish a run that was cut short.")
@click.option(
    "--update-expectations", is_flag=True, help="Make the configuration expect these results."
)
@click.option("--keep-artifacts", is_flag=True, help="Keep each case's MLIR, module and tensors.")
@click.option(
    "--until",
    type=click.Choice(["import", "compile", "run", "verify"]),
    help="Stop after this stage, and keep.",
)
@click.option(
    "--from",
    "first",
    type=click.Choice(["import", "compile", "run"]),
    help="Go on from the files that were kept.",
)
@click.option(
    "--reproducers", type=options.FOLDER, metavar="DIR", help="Write one there for each alarm."
)
@output_options.results
@request_options.work_folder
@options.logs
@click.pass_context
def check(context: click.Context, /, **given: Any) -> int:
    """Import, compile, run and verify models with IREE; record the run and render the site."""
    began, pool = time.monotonic(), _pool_with_a_head_start(given)
    from zoo_checker.execution.resuming import last_command
    from zoo_cli.checking import Course, check_and_report, print_paths
    from zoo_cli.console import start_logging
    from zoo_cli.reporter import Reporter
    from zoo_cli.requesting import requests_from, workdir_of

    command = [word for word in sys.argv[1 + (sys.argv[1:2] == ["check"]) :] if word != "--resume"]
    if given["resume"] and not any(given[key] for key in _CHOOSING_A_RUN):
        command = [*last_command(workdir_of(given)), *command]
        words = options.without_short_equals(check, [*command, "--resume"])
        given = check.make_context(context.info_name, words).params
    _refuse_contradictions(given)

    start_logging(given["log_level"], given["log_to_file"])
    requests = requests_from(given)
    course = Course(
        command=command,
        rerun=given["rerun"],
        resume=given["resume"],
        update_expectations=given["update_expectations"],
        reproducers=given["reproducers"],
        deadline=given["max_time"] and began + given["max_time"],
        pool=pool,
    )
    outputs = output_options.outputs_from(given, several_runs=len(requests) > 1)
    if given["print_paths"]:
        return print_paths(requests, course, outputs)
    return check_and_report(requests, course, Reporter(outputs))


def _pool_with_a_head_start(given: dict[str, Any]) -> "WarmPool":
    """The importer takes as long to load as we do, so it loads meanwhile."""
    from zoo_checker.processes.warm import WarmPool
    from zoo_checker.toolchain.locate import INSTALLED_IMPORTER

    pool = WarmPool()
    if not any(given[key] for key in ("print_paths", "iree", "torch_mlir", "scheduler")):
        pool.start_early(INSTALLED_IMPORTER)
    return pool


def _refuse_contradictions(given: dict[str, Any]) -> None:
    if given["rerun"] and given["shard"]:
        raise click.UsageError(
            "shards must agree whatever history they see, so --rerun cannot choose for them; "
            "use --failed-list and --tests-file"
        )
    if given["update_expectations"] and not given["config"]:
        raise click.UsageError("--update-expectations needs a --config file to update")
    if given["first"] == "run" and given["compile_only"]:
        raise click.UsageError("--from run with -C leaves nothing to do")
    for other in ("shard", "scheduler", "resume", "update_expectations", "reproducers"):
        if given[other] and request_options.keeps_artifacts(given):
            raise click.UsageError(
                f"--{other.replace('_', '-')} does not go with --keep-artifacts, --from or --until"
            )
