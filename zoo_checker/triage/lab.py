"""Checks one case at a time, and keeps its files for a closer look."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event
from typing import Self

from zoo_checker.errors import SetupError
from zoo_checker.execution.journal import Journal
from zoo_checker.execution.pipeline import CaseCheck
from zoo_checker.execution.plan import choose_cases
from zoo_checker.execution.request import Request
from zoo_checker.execution.station import Station
from zoo_checker.execution.task import Outcome, Task
from zoo_checker.execution.workspace import Workspace, sweep
from zoo_checker.results import Result, TextId, text_id
from zoo_checker.sources.case import Case
from zoo_checker.sources.download import Downloader
from zoo_checker.sources.fetch import Fetcher
from zoo_checker.sources.selection import Wishes
from zoo_checker.toolchain.locate import Tools
from zoo_checker.toolchain.workbench import Workbench


def find_case(request: Request, name: str) -> Case:
    """A name that plainly is a built-in case needs no -s."""
    sources = request.sources
    if not sources and not request.config.sources and not request.zoo.location:
        prefixes = {"ops/": "ops", "test_": "ops", "light/": "light"}
        sources = [source for start, source in prefixes.items() if name.startswith(start)]
    _, chosen = choose_cases(replace(request, sources=sources, wishes=Wishes([name])))
    if len(chosen.cases) > 1:
        some = ", ".join(case.id for case in chosen.cases[:4])
        raise SetupError(f"{name!r} stands for {len(chosen.cases)} cases ({some}); name one")
    return replace(chosen.cases[0], exclusion=None)


@dataclass(frozen=True)
class Examined:
    task: Task
    tools: Tools
    outcome: Outcome
    check: CaseCheck
    bench: Workbench

    @property
    def result(self) -> Result:
        return self.outcome.result

    def text(self, name: TextId) -> str:
        return next(text for text in self.outcome.texts if text_id(text) == name)

    def discard(self) -> None:
        shutil.rmtree(self.bench.folder, ignore_errors=True)


class Lab:
    def __init__(self, request: Request) -> None:
        sweep(request.workdir)
        self.stop = Event()
        self._request = request
        self._claim = Journal(request.workdir / "runs" / f"lab-{secrets.token_hex(6)}", wait=True)
        self._workspace = Workspace(request.workdir, "", self._claim.run_folder)
        self._stations: dict[Tools, Station] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for station in self._stations.values():
            station.close()
        self._claim.remove()

    def new_folder(self) -> Path:
        folder = self._workspace.scratch / secrets.token_hex(6)
        folder.mkdir(parents=True)
        return folder

    def examine(self, task: Task, tools: Tools) -> Examined:
        """Raises Stopped once `stop` is set."""
        with self._bench(task, tools) as (station, bench):
            check = station.case_check(task, bench)
            return Examined(task, tools, check.outcome(), check, bench)

    @contextmanager
    def _bench(self, task: Task, tools: Tools) -> Iterator[tuple[Station, Workbench]]:
        if tools not in self._stations:
            shared = self._request.workdir / "downloads"
            # An archive is downloaded once for all our looks, and goes with the lab unless kept.
            borrowed = None if self._request.keep_models else shared
            downloads = self._workspace.scratch / "downloads" if borrowed else shared
            downloader = Downloader(self.stop, lambda *_: None)
            fetcher = Fetcher(downloads, downloader, keep_downloads=True, also_kept_in=borrowed)
            self._stations[tools] = Station(tools, self._workspace, fetcher)
        with self._stations[tools].bench(task, self.new_folder()) as bench:
            yield self._stations[tools], bench
