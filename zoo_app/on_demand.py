"""Checks the cases of a plan one at a time, for a test runner that does its own scheduling."""

import secrets
from dataclasses import replace
from functools import cached_property
from threading import Event

from report.exports.terminal import Repeating
from zoo_app.options import CheckOptions
from zoo_app.requesting import make_requests
from zoo_checker.execution.case_runner import CaseRunner
from zoo_checker.execution.plan import Plan, make_plan
from zoo_checker.execution.request import set_up
from zoo_checker.execution.run_folder import RunFolder, sweep
from zoo_checker.execution.task import Outcome, Task
from zoo_checker.execution.workspace import Workspace
from zoo_checker.processes.warm import WarmPool
from zoo_checker.results import text_id
from zoo_checker.sources.download import Downloader


def make_plans(options: CheckOptions) -> list[Plan]:
    """Returns a plan for each configuration, with all its cases."""
    # Without history, a rotation would check the same share every time.
    requests = (replace(request, rotation=None) for request in make_requests(options))
    return [make_plan(request, set_up(request)) for request in requests]


class OnDemand:
    """Neither reads history nor records anything. Close it, to end its child processes."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._folder: RunFolder | None = None

    def check(self, task: Task) -> Outcome:
        """Checks a case. One that does not do as its configuration expects is checked again."""
        outcome = self._runner.check(task)
        if outcome.awaits_quiet:
            outcome = self._runner.check(replace(task, first=outcome))
        return replace(outcome, result=self.plan.request.config.annotated(outcome.result))

    def repeating(self, outcome: Outcome) -> Repeating:
        """Returns what is needed to show the outcome's log and commands."""
        texts = {text_id(text): text for text in outcome.texts}
        folders = {outcome.result.case: str(outcome.kept)} if outcome.kept else {}
        return Repeating(texts.__getitem__, self.plan.setup.executables, folders)

    def close(self) -> None:
        if self._folder:
            self._runner.close()
            self._folder.remove()

    @cached_property
    def _runner(self) -> CaseRunner:
        request = self.plan.request
        sweep(request.workdir)
        self._folder = RunFolder(request.workdir, f"on-demand-{secrets.token_hex(6)}")
        workspace = Workspace(self._folder, self.plan.run.config.name)
        transfers = workspace.transfers(Downloader(Event()), keep=request.keep_models)
        return CaseRunner(self.plan.setup.tools, workspace, transfers, WarmPool())
