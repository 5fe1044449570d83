"""The pytest plugin (docs/python.md). Every pytest run loads this file, so it only adds flags."""

from importlib.util import find_spec

import pytest

# For the cases. This file itself must load in any pytest, also one without `Parser` and `Config`.
_OLDEST_PYTEST = 8
_REPEATABLE = {
    "source": ("SOURCE", "Add a test for each case of this source: ops, smoke, zoo, a folder..."),
    "model": ("NAMES", "Only these cases: a full id, its last part, or a glob."),
    "config": ("FILE", "A configuration, with its flags and its expected failures."),
    "option": ("KEY=VALUE", "Any other option, such as iree=3.13.0 or timeout=10m."),
}


def pytest_addoption(parser: "pytest.Parser") -> None:
    group = parser.getgroup("zoo-runner", "checking models with IREE")
    for name, (metavar, meaning) in _REPEATABLE.items():
        group.addoption(f"--zoo-{name}", action="append", default=[], metavar=metavar, help=meaning)


def pytest_configure(config: "pytest.Config") -> None:
    if any(config.getoption(f"zoo_{name}") for name in ("source", "model", "config")):
        if int(pytest.__version__.partition(".")[0]) < _OLDEST_PYTEST:
            raise pytest.UsageError(f"Zoo Runner's cases need pytest {_OLDEST_PYTEST} or newer")
        if (found := find_spec("report")) and not found.submodule_search_locations:
            raise pytest.UsageError(f"{found.origin} hides Zoo Runner's package report; rename it")
        from zoo_pytest.plugin import ZooPlugin

        config.pluginmanager.register(ZooPlugin(config), "zoo-runner-cases")
    elif config.getoption("zoo_option"):
        raise pytest.UsageError("--zoo-option needs --zoo-source, --zoo-model or --zoo-config")
