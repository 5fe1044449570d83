"""A pytest collector for each configuration, and a test item for each of its cases."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from report.exports.terminal import failure_details
from report.repeating import repeat_command, source_arguments
from report.wording import attempts_words, excerpt, expectation_words, outcome, printable
from zoo_app.on_demand import OnDemand
from zoo_checker.execution.task import Outcome, Task
from zoo_checker.results import Stage, Status
from zoo_checker.sources.case import Case

# The name of the property that holds a result in words. It reaches JUnit files too.
OUTCOME = "zoo_outcome"
_LOG_HEAD, _LOG_TAIL = 3000, 1000


class FailedAsExpected(pytest.fail.Exception):  # type: ignore[name-defined,misc]
    """The only exception that an xfail excuses, so that another failure or an error still shows."""


class Series(pytest.Collector):
    def __init__(self, *, checker: OnDemand, **node: Any) -> None:
        super().__init__(**node)
        self.checker = checker
        self.sources = source_arguments(checker.plan.run)

    def collect(self) -> Iterator["CaseItem"]:
        plan = self.checker.plan
        tasks = {task.case.id: task for task in plan.tasks}
        for case in sorted(plan.cases, key=lambda case: case.id):
            task = tasks.get(case.id)
            yield CaseItem.from_parent(
                self, name=printable(case.id), series=self, case=case, task=task
            )


class CaseItem(pytest.Item):
    _outcome: Outcome

    def __init__(self, *, series: Series, case: Case, task: Task | None, **node: Any) -> None:
        super().__init__(**node)
        self._series, self._task = series, task
        self.add_marker("zoo")
        self.extra_keyword_matches.update([self.nodeid, *case.tags])
        if case.exclusion:
            self.add_marker(pytest.mark.skip(reason=case.exclusion.message))
        elif task and task.expected and _can_fail_as_expected(task):
            reason = expectation_words(task.expected)
            self.add_marker(pytest.mark.xfail(reason=reason, raises=FailedAsExpected, strict=True))

    def setup(self) -> None:
        """Checks the case. pytest counts an exception here as an error, and later as a failure."""
        assert self._task
        self._outcome = self._series.checker.check(self._task)
        result = self._outcome.result
        self.user_properties.append((OUTCOME, outcome(result)))
        if result.status is Status.ERROR:
            pytest.fail(
                printable(f"{result.case}: {outcome(result)}: {result.message}"), pytrace=False
            )

    def runtest(self) -> None:
        result, checker = self._outcome.result, self._series.checker
        if result.flaky:
            pytest.xfail(printable(f"flaky: {attempts_words(result)}"))
        if result.status is Status.PASSED:
            return
        repeating = checker.repeating(self._outcome)
        if result.log:
            log = excerpt(repeating.read_text(result.log), _LOG_HEAD, _LOG_TAIL)
            self.add_report_section("call", "log", "\n".join(map(printable, log.splitlines())))
        repeat = repeat_command(checker.plan.run, self._series.sources[result.case], result.case)
        details = "\n".join(map(printable, failure_details(result, repeat, repeating)))
        kind = FailedAsExpected if result.fails_as_expected else pytest.fail.Exception
        raise kind(details, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.nodeid


def _can_fail_as_expected(task: Task) -> bool:
    """A case that is only compiled neither meets nor breaks an expectation about its run."""
    stages = task.expected.stages if task.expected else ()
    return any(task.target.device or stage in (Stage.IMPORT, Stage.COMPILE) for stage in stages)
