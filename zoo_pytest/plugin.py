"""Adds the cases to pytest's collection, once a flag has asked for them."""

import logging
import sys
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from importlib.machinery import PathFinder
from logging.handlers import BufferingHandler
from typing import Any

import pytest

from report.errors import ReportError
from report.wording import printable
from zoo_app.on_demand import OnDemand, make_plans
from zoo_app.options import CaseOptions, CheckOptions
from zoo_app.parsing import keys_of, make_options
from zoo_checker.config.declaring import options_of
from zoo_checker.config.options import SelectionOptions
from zoo_checker.config.patterns import unknown_key
from zoo_checker.config.value_types import Switch
from zoo_checker.errors import SetupError, os_error_words
from zoo_pytest.items import OUTCOME, Series

# The rest is about history, outputs and scheduling, which are pytest's business here.
_KEYS = ({*keys_of(CaseOptions), *options_of(SelectionOptions)} - {"rotate"}) | {"retries"}


class ZooPlugin:
    def __init__(self, config: pytest.Config) -> None:
        try:
            self._options = _options(config)
        except ValueError as error:
            raise pytest.UsageError(f"--zoo-option {error}") from None
        self._checkers: list[OnDemand] = []
        self._warnings: list[str] = []
        config.addinivalue_line("markers", "zoo: a case of Zoo Runner")

    def pytest_sessionstart(self) -> None:
        """Plans in xdist's controller too, so that a mistake is reported once, and as one."""
        try:
            with _collecting(self._warnings):
                self._checkers = list(map(OnDemand, make_plans(self._options)))
        except (SetupError, ReportError) as error:
            raise pytest.UsageError(str(error)) from None
        except OSError as error:
            raise pytest.UsageError(os_error_words(error)) from None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> None:
        """Runs before the hooks that deselect by -k and -m."""
        for checker in self._checkers:
            name = checker.plan.run.config.name
            items += session.genitems(
                Series.from_parent(session, name=name, nodeid=name, checker=checker)
            )

    @pytest.hookimpl(wrapper=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> Generator[None, Any, Any]:
        """Says so where a pass is less than a comparison of every value."""
        category, letter, word = yield
        if category == "passed" and (words := _qualification(report)):
            word = f"PASSED ({words})"
        return category, letter, word

    # Quoted, as pytest has that name only from 8.4.
    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        for warning in (*self._warnings, *_hidden_modules()):
            terminalreporter.write_line(f"Zoo Runner: warning: {printable(warning)}", yellow=True)
        reports = terminalreporter.stats.get("passed", ())
        for words, count in Counter(filter(None, map(_qualification, reports))).items():
            terminalreporter.write_line(f"Zoo Runner: {count:,} of the passes: {words}")

    def pytest_unconfigure(self) -> None:
        for checker in self._checkers:
            checker.close()


@contextmanager
def _collecting(warnings: list[str]) -> Iterator[None]:
    """Adds those that are logged meanwhile, since pytest shows only a failed test's log."""
    handler = BufferingHandler(sys.maxsize)
    handler.setLevel(logging.WARNING)
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)
        warnings += dict.fromkeys(record.getMessage() for record in handler.buffer)


def _hidden_modules() -> Iterator[str]:
    """pytest puts the tests' folders on the path only after we have been imported."""
    if (found := PathFinder.find_spec("report")) and not found.submodule_search_locations:
        yield f"tests that import report get Zoo Runner's package and not {found.origin}; rename it"


def _qualification(report: pytest.TestReport) -> str | None:
    words = dict(getattr(report, "user_properties", ())).get(OUTCOME)
    return str(words) if words and words != "passed" else None


def _options(config: pytest.Config) -> CheckOptions:
    texts = {
        "fail_on": ["failure"],
        "sources": list(config.getoption("zoo_source")),
        "models": list(config.getoption("zoo_model")),
        "config": list(config.getoption("zoo_config")),
    }
    for pair in config.getoption("zoo_option"):
        key, _, text = pair.partition("=")
        if key not in _KEYS:
            raise ValueError(f"{pair}: {unknown_key(key, _KEYS)}")
        texts.setdefault(key, []).append(text)
    return make_options(CheckOptions, {key: _parsed(key, given) for key, given in texts.items()})


def _parsed(key: str, texts: list[str]) -> object:
    """Reads the texts as the option's own flag would."""
    value_type = keys_of(CheckOptions)[key].type
    try:
        if isinstance(value_type, Switch):
            return value_type.read(
                {"": True, "true": True, "false": False}.get(texts[-1], texts[-1])
            )
        parsed = list(map(value_type.parse, texts))
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None
    return value_type.gather(parsed) if value_type.is_repeatable else parsed[-1]
