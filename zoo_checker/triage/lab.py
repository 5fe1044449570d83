"""Checks one case at a time, and keeps its files for a closer look."""

import secrets
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event
from typing import Self

from zoo_checker.errors import SetupError
from zoo_checker.execution.case_runner import CaseRunner
from zoo_checker.execution.pipeline import CaseCheck
from zoo_checker.execution.plan import choose_cases
from zoo_checker.execution.request import Request
from zoo_checker.execution.rounding import Finding
from zoo_checker.execution.run_folder import RunFolder, sweep
from zoo_checker.execution.stages import Prepared, Stages
from zoo_checker.execution.task import Outcome, Task
from zoo_checker.execution.workspace import Workspace
from zoo_checker.processes.warm import WarmPool
from zoo_checker.results import Result, TextId, text_id
from zoo_checker.sources.case import Case
from zoo_checker.sources.download import Downloader
from zoo_checker.sources.selection import CaseFilter
from zoo_checker.toolchain.locate import Tools
from zoo_checker.toolchain.workbench import Workbench


def find_cases(request: Request, name: str) -> Sequence[Case]:
    """A name that plainly is a built-in case needs no -s."""
    sources = request.sources
    if not sources and not request.config.sources and not request.zoo.location:
        prefixes = {"ops/": "ops", "test_": "ops", "light/": "light"}
        sources = [source for start, source in prefixes.items() if name.startswith(start)]
    return choose_cases(replace(request, sources=sources, wishes=CaseFilter([name])))[1].cases


def find_case(request: Request, name: str) -> Case:
    cases = find_cases(request, name)
    if cases[1:]:
        some = ", ".join(case.id for case in cases[:4])
        raise SetupError(f"{name!r} stands for {len(cases)} cases ({some}); name one")
    return replace(cases[0], exclusion=None)


@dataclass(frozen=True)
class Examined:
    """A case that was checked, with its files and the results of its stages."""

    task: Task
    tools: Tools
    outcome: Outcome
    check: CaseCheck
    bench: Workbench

    @property
    def result(self) -> Result:
        return self.outcome.result

    @property
    def stages(self) -> Stages:
        return self.check.stages

    @property
    def prepared(self) -> Prepared:
        """The model and its data, which every case with a verdict has."""
        assert self.stages.prepared
        return self.stages.prepared

    @property
    def finding(self) -> Finding | None:
        """What was made of the wrong answer that the result shows, if there is one."""
        return self.prepared.verification.verdict.finding if self.result.mismatch else None

    def text(self, name: TextId) -> str:
        return next(text for text in self.outcome.texts if text_id(text) == name)

    def discard(self) -> None:
        shutil.rmtree(self.bench.folder, ignore_errors=True)


class Lab:
    def __init__(self, request: Request) -> None:
        sweep(request.workdir)
        self.stop = Event()
        self._workspace = Workspace(RunFolder(request.workdir, f"lab-{secrets.token_hex(6)}"), "")
        # An archive is downloaded once, and stays until it is released.
        self._transfers = self._workspace.transfers(Downloader(self.stop), keep=request.keep_models)
        self._pool = WarmPool()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop.set()
        self._pool.close()
        self._workspace.run_folder.remove()

    def new_folder(self) -> Path:
        folder = self._workspace.scratch / secrets.token_hex(6)
        folder.mkdir(parents=True)
        return folder

    def release(self, case: Case) -> None:
        """Removes what was downloaded for a case that will not be checked again."""
        self._transfers.release(case)

    def end_warm_processes(self) -> None:
        """They start again when they are needed."""
        self._pool.close()

    def adopt(self, examined: Examined) -> Examined:
        """Makes further work on a case of another lab stop when this one does."""
        examined.bench.stop = self.stop
        return examined

    def examine(self, task: Task, tools: Tools) -> Examined:
        """Raises Stopped once `stop` is set."""
        runner = CaseRunner(tools, self._workspace, self._transfers, self._pool)
        with runner.bench(task, self.new_folder()) as bench:
            check = CaseCheck(replace(task, benchmark=False), self._transfers, bench)
            return Examined(task, tools, check.outcome(), check, bench)
