"""Reads and updates the two kinds of configuration file in iree-test-suites: ops and models.

They name a test by its path. Only the last part is ours to go by, as they choose no source.
"""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import pyjson5

from zoo_checker.config.configuration import PASSES, Configuration
from zoo_checker.config.json5_edit import Line, Section
from zoo_checker.config.patterns import ByName, last_part, unknown_key
from zoo_checker.results import CaseId, Expectation, Result, Stage, Status

logger = logging.getLogger(__name__)

_OUTCOMES_KEY = "tests_and_expected_outcomes"
_COMPILE_KEY, _RUN_KEY = "expected_compile_failures", "expected_run_failures"
_OPS_FOLDER = "onnx/node/generated"
_DEFAULT, _SKIP = "default", "skip"
_ZOO_PATH = re.compile(r"validated/([^/]+)/([^/]+)/(.+)\.(?:tar\.gz|onnx)")


def _failure_at(*stages: Stage) -> Expectation:
    return Expectation(status=Status.FAILED, stages=stages)


_OUTCOMES = {
    "pass": PASSES,
    "fail-import": _failure_at(Stage.IMPORT),
    "fail-compile": _failure_at(Stage.COMPILE),
    # Wrong numbers count as a failure to run.
    "fail-run": _failure_at(Stage.RUN, Stage.VERIFY),
}
# The ops suite imports beforehand, so it has no list for that.
_BEFORE_RUN = _failure_at(Stage.IMPORT, Stage.COMPILE)


class _File(msgspec.Struct):
    config_name: str
    iree_compile_flags: tuple[str, ...]
    iree_run_module_flags: tuple[str, ...]
    skip_compile_tests: tuple[str, ...] = ()
    skip_run_tests: tuple[str, ...] = ()
    expected_compile_failures: tuple[str, ...] = ()
    expected_run_failures: tuple[str, ...] = ()
    tests_and_expected_outcomes: dict[str, str] | None = None


def case_name(test: str) -> str:
    """Of `onnx/node/generated/test_abs` or `x.py::test_models[mnist/model/mnist-12.onnx]`."""
    return last_part(test.removesuffix("]").rpartition("[")[2]).removesuffix(".onnx")


def read_iree_file(text: str, path: Path) -> Configuration:
    """Raises ValueError for whatever is wrong with the text."""
    document = _document(text)
    for key in sorted(document.keys() - _File.__struct_fields__):
        # The format is theirs, and may grow.
        logger.warning("%s: %s", path, unknown_key(key, _File.__struct_fields__))
    file = msgspec.convert(document, _File)
    general = {
        "name": file.config_name,
        "compile_args": file.iree_compile_flags,
        "run_args": file.iree_run_module_flags,
    }
    config = Configuration(path=path, general=general, strict=True)
    if file.tests_and_expected_outcomes is not None:
        return _with_outcomes(config, file.tests_and_expected_outcomes, path)
    expected = {case_name(test): _OUTCOMES["fail-run"] for test in file.expected_run_failures}
    expected |= {case_name(test): _BEFORE_RUN for test in file.expected_compile_failures}
    why = f"in skip_compile_tests of {path.name}"
    return replace(
        config,
        by_case=ByName({case_name(test): {"compile_only": True} for test in file.skip_run_tests}),
        skips=ByName({case_name(test): why for test in file.skip_compile_tests}),
        expectations=ByName(expected),
    )


def _document(text: str) -> dict[str, object]:
    try:
        document = pyjson5.decode(text)
    except pyjson5.Json5Exception as error:
        message = re.sub(
            r"near (\d+)",
            lambda found: f"in line {len(text[: int(found[1])].splitlines())}",
            str(error.message),
        )
        raise ValueError(f"not valid JSON5: {message}") from error
    if not isinstance(document, dict):
        raise ValueError("not a configuration of iree-test-suites, which is a JSON object")
    return document


def _with_outcomes(config: Configuration, tests: dict[str, str], path: Path) -> Configuration:
    for test, outcome in tests.items():
        if outcome not in (*_OUTCOMES, _SKIP):
            raise ValueError(f"{test}: {outcome!r} is not one of {', '.join([*_OUTCOMES, _SKIP])}")
    outcomes = {"*": tests.get(_DEFAULT, _SKIP)}
    outcomes |= {case_name(test): outcome for test, outcome in tests.items() if test != _DEFAULT}
    why = f"by {path.name}"
    return replace(
        config,
        skips=ByName({name: why if said == _SKIP else None for name, said in outcomes.items()}),
        expectations=ByName({name: _OUTCOMES.get(said, PASSES) for name, said in outcomes.items()}),
    )


def updated_iree_file(text: str, outdated: Sequence[Result], paths: Mapping[CaseId, Path]) -> str:
    """`outdated` are the results that the file does not foretell."""
    if _OUTCOMES_KEY in _document(text):
        return _updated_outcomes(text, outdated, paths)
    lists = {_COMPILE_KEY: _BEFORE_RUN, _RUN_KEY: _OUTCOMES["fail-run"]}
    lines = [line for key in lists for line in Section(text, key).lines]
    old = {case_name(line.name): line for line in lines if line.name}
    for key, expected in lists.items():
        section, leaving = Section(text, key), set()
        for result in outdated:
            name = last_part(result.case)
            line = old.get(name) or Line(f"{_OPS_FOLDER}/{name}")
            assert line.name
            if result.is_failure and result.stage in expected.stages:
                section.put(line.name, comment=line.comment)
            else:
                leaving.add(line.name)
        section.lines = [line for line in section.lines if line.name not in leaving]
        text = section.whole_text()
    return text


def _updated_outcomes(text: str, outdated: Sequence[Result], paths: Mapping[CaseId, Path]) -> str:
    section = Section(text, _OUTCOMES_KEY)
    tests = {case_name(line.name): line.name for line in section.lines if line.name}
    for result in outdated:
        stage = result.stage if result.is_failure else None
        outcome = next((name for name, said in _OUTCOMES.items() if stage in said.stages), "pass")
        name = last_part(result.case)
        section.put(tests.get(name) or _test_of_model(name, paths[result.case]), outcome)
    return section.whole_text()


def _test_of_model(name: str, archive: Path) -> str:
    if found := _ZOO_PATH.search(archive.as_posix()):
        return found.expand(r"tests/model_zoo/validated/\1/\2_models_test.py::test_models[\3.onnx]")
    return f"test_models[{name}.onnx]"
