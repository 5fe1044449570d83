"""A released import path. The code is in zoo_app/options.py."""

from typing import Any

from zoo_app.options import ControlOptions, OutputOptions
from zoo_app.outputs import Outputs, make_outputs
from zoo_cli.flags import flags_of, options_from

results = flags_of(OutputOptions)


def failing_rule(given: dict[str, Any]) -> str | None:
    return options_from(OutputOptions, given).failing_rule


def outputs_from(given: dict[str, Any], *, several_runs: bool = False) -> Outputs:
    control = options_from(ControlOptions, given)
    return make_outputs(options_from(OutputOptions, given), control, several_runs=several_runs)
