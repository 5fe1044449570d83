"""A released import path. The code is in zoo_app/expectations.py."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from zoo_app import expectations
from zoo_app.expectations import require_updatable as require_updatable
from zoo_checker.config.configuration import Configuration
from zoo_checker.results import CaseId, Result
from zoo_cli.terminal import Terminal


def update_expectations(
    config: Configuration, results: Sequence[Result], listed: Mapping[CaseId, Path]
) -> Configuration:
    return expectations.update_expectations(config, results, listed, Terminal())
