"""A released import path. The code is in zoo_app/options.py."""

from typing import Any

import click

from zoo_app.options import CaseOptions, ControlOptions, ReproduceOptions, WorkOptions
from zoo_checker.config.options import RunOptions, SelectionOptions, SourceOptions, ToolchainOptions
from zoo_checker.config.settings import Settings
from zoo_checker.config.values import version_or_folder as version_or_folder
from zoo_cli.flags import flags_of, options_from, together
from zoo_cli.options import logs

sources = flags_of(SourceOptions)
selection = flags_of(SelectionOptions)
settings = flags_of(Settings)
toolchain = flags_of(ToolchainOptions)
jobs = flags_of(RunOptions, only="jobs")
retries = flags_of(RunOptions, only="retries")
benchmark = flags_of(RunOptions, only="benchmark")
work_folder = flags_of(WorkOptions)
one_case = together(click.argument("case"), flags_of(Settings, CaseOptions), logs)
output_folder = flags_of(ReproduceOptions, only="output")


def keeps_artifacts(given: dict[str, Any]) -> bool:
    return options_from(ControlOptions, given).keeps_artifacts
