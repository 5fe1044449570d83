"""`check`: the flags, and the request that they make."""

from pathlib import Path
from typing import Any

import click
from platformdirs import user_cache_path

from zoo_cli import options
from zoo_cli.options import FOLDER, OUTPUT_FILE

_OTHER_COMMANDS = """\b
Other commands, each with its own --help:
  diff [A] [B]  Compare two runs from history.
  report        Render the site from history.
"""


@click.command(epilog=_OTHER_COMMANDS)
@click.option(
    "-s",
    "--source",
    multiple=True,
    metavar="[PREFIX=]SOURCE",
    help="zoo (the default), ops, light, smoke, a file, a folder or a git URL. Repeatable.",
)
@click.option(
    "-m",
    "--model",
    multiple=True,
    metavar="NAMES",
    help="Only these cases: a full id, its last part, or a glob. Repeatable.",
)
@click.option("--override-exclusions", is_flag=True, help="Check deprecated and int8 models too.")
@click.option("-p", "--print-paths", is_flag=True, help="List the selection and stop.")
@click.option("--zoo", metavar="URL_OR_DIR", help="Another zoo repository, or a checkout.")
@click.option(
    "--mirror",
    type=options.mirror,
    multiple=True,
    metavar="URL",
    help="Download the zoo's archives from here. Repeatable; tried in order.",
)
@click.option("-f", "--force-clean", is_flag=True, help="Clone repositories afresh.")
@click.option("-k", "--keep-models", is_flag=True, help="Keep downloaded archives.")
@click.option(
    "-c",
    "--compile-args",
    type=options.words,
    multiple=True,
    metavar="ARGS",
    help="Passed to iree-compile. Without a target among them: the CPU.",
)
@click.option("-C", "--compile-only", is_flag=True, help="Stop after compile.")
@click.option("--device", metavar="NAME", help="The device for iree-run-module.")
@click.option(
    "--run-args",
    type=options.words,
    multiple=True,
    metavar="ARGS",
    help="Passed to iree-run-module.",
)
@click.option("--iree", type=FOLDER, metavar="DIR", help="A build or virtual environment of IREE.")
@click.option(
    "--iree-source", type=FOLDER, metavar="DIR", help="IREE's checkout, for author and message."
)
@click.option(
    "--dim",
    type=options.dimension,
    multiple=True,
    metavar="NAME=SIZE",
    help="The size of a dynamic dimension in generated inputs (default 1). Repeatable.",
)
@click.option("--static", is_flag=True, help="Fix dynamic dimensions before import.")
@click.option("--rtol", type=options.tolerance, metavar="X", help="Relative tolerance; 0 is exact.")
@click.option("--atol", type=options.tolerance, metavar="X", help="Absolute tolerance; 0 is exact.")
@click.option(
    "--int-tolerance",
    type=click.IntRange(0, 2**63),
    default=0,
    metavar="N",
    help="How far integers may be off.",
)
@click.option(
    "--timeout",
    type=options.seconds,
    metavar="SECONDS",
    help="For each stage of each case. Default: 60 for op cases, 1800 for models.",
)
@click.option(
    "--memory-limit", type=options.size, metavar="SIZE", help="For each stage, such as 4G."
)
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Cases at once. Default: the cores.",
)
@click.option("--name", metavar="NAME", help="The configuration's name in history.")
@click.option(
    "--no-record", is_flag=True, help="Compare with history, but leave it and the site be."
)
@click.option(
    "--fail-on",
    type=click.Choice(["regression", "open", "failure", "never"]),
    help="What makes the exit status 1. Default: failure with -m, else regression.",
)
@click.option(
    "--json", "json_file", type=OUTPUT_FILE, help="Also write this run, with logs, there."
)
@click.option("-w", "--workdir", type=FOLDER, help="Work folder. Default: the user's cache folder.")
@options.history_folder
@options.site_folder
@options.first_page_alias
@options.log_level
@options.log_file
def check(**given: Any) -> int:
    """Import, compile, run and verify models with IREE; record the run and render the site."""
    from report.gate import FailOn
    from zoo_checker.config.settings import Settings, Tolerance
    from zoo_checker.execution.plan import Request
    from zoo_checker.sources.zoo import Zoo
    from zoo_cli.checking import Outputs, check_and_report, print_paths
    from zoo_cli.console import start_logging

    start_logging(given["log_level"], given["log_to_file"])
    workdir: Path = given["workdir"] or user_cache_path("zoo-runner")
    request = Request(
        workdir=workdir.resolve(),
        sources=given["source"] or ("zoo",),
        models=given["model"],
        zoo=Zoo(given["zoo"], given["mirror"]),
        override_exclusions=given["override_exclusions"],
        force_clean=given["force_clean"],
        keep_models=given["keep_models"],
        iree=given["iree"],
        iree_source=given["iree_source"],
        jobs=given["jobs"],
        settings=Settings(
            name=given["name"],
            compile_args=tuple(word for words in given["compile_args"] for word in words),
            run_args=tuple(word for words in given["run_args"] for word in words),
            device=given["device"],
            compile_only=given["compile_only"],
            static=given["static"],
            dimensions=dict(given["dim"]),
            tolerance=Tolerance(given["rtol"], given["atol"], given["int_tolerance"]),
            timeout=given["timeout"],
            memory_limit=given["memory_limit"],
        ),
    )
    if given["print_paths"]:
        return print_paths(request)
    outputs = Outputs(
        history=given["historydir"],
        site=given["reportdir"],
        alias=given["alias"],
        json_file=given["json_file"],
        record=not given["no_record"],
    )
    fail_on = FailOn(given["fail_on"] or ("failure" if request.models else "regression"))
    return check_and_report(request, outputs, fail_on)
