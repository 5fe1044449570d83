"""The flags that say where results go, for `check` and `merge`."""

from typing import TYPE_CHECKING, Any

import click

from zoo_cli import options
from zoo_cli.request_options import keeps_artifacts

if TYPE_CHECKING:
    from zoo_cli.outputs import Outputs

_RULES = ("regression", "change", "open", "failure", "never")
_CONCERNS = ("performance", "accuracy")
_FILES = {
    "json": "Also write the run there, with its logs.",
    "junit": "Write JUnit XML.",
    "markdown": "Write a summary for a job or a pull request.",
    "status_table": "Write each case's result; as CSV if FILE ends in .csv, else Markdown.",
    "time_table": "Likewise each case's time by stage.",
    "summary_table": "Likewise the counts.",
    "passed_list": "Write the passed cases' names, for --tests-file.",
    "failed_list": "Likewise the failed ones.",
}

results = options.together(
    click.option(
        "--no-record", is_flag=True, help="Compare with history, but leave it and the site be."
    ),
    click.option(
        "--fail-on",
        type=click.Choice([*_RULES, *_CONCERNS]),
        multiple=True,
        metavar="WHAT",
        help="What makes the exit status 1: regression (the default), failure (the default with "
        "-m), change, open or never. Repeat it to add performance or accuracy.",
    ),
    *(
        click.option(f"--{kind.replace('_', '-')}", type=options.OUTPUT_FILE, help=meaning)
        for kind, meaning in _FILES.items()
    ),
    options.history_folder,
    options.site,
)


def failing_rule(given: dict[str, Any]) -> str | None:
    return next((what for what in given.get("fail_on", ())[::-1] if what in _RULES), None)


def outputs_from(given: dict[str, Any], *, several_runs: bool = False) -> "Outputs":
    from report.analysis.figures import Concern
    from report.analysis.gate import FailOn
    from zoo_cli.outputs import Outputs

    rule = failing_rule(given)
    return Outputs(
        history=given["historydir"],
        site=given["reportdir"],
        alias=given["alias"],
        record=not given["no_record"] and not given.get("shard") and not keeps_artifacts(given),
        joins_history=not given["no_record"],
        by_hand=keeps_artifacts(given),
        fail_on=FailOn(rule) if rule else None,
        also_fail_on=[Concern(what) for what in given["fail_on"] if what in _CONCERNS],
        files={kind: given[kind] for kind in _FILES if given[kind]},
        several_runs=several_runs,
    )
