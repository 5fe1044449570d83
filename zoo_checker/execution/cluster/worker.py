"""What runs in a Dask worker."""

import secrets
import shutil
from collections import deque
from dataclasses import dataclass, replace
from threading import Event, Lock, Timer

from msgspec import structs
from platformdirs import user_cache_path

from zoo_checker.errors import SetupError, Stopped
from zoo_checker.execution.admission import Admission
from zoo_checker.execution.case_runner import CaseRunner
from zoo_checker.execution.cluster.parcel import Parcel
from zoo_checker.execution.host import this_host
from zoo_checker.execution.plan import libraries
from zoo_checker.execution.run_folder import RunFolder, sweep
from zoo_checker.execution.task import Outcome, Task, unchecked
from zoo_checker.execution.workspace import Workspace
from zoo_checker.processes.warm import WarmPool
from zoo_checker.results import Reason, RunHeader, Target, text_id
from zoo_checker.sources.download import Downloader
from zoo_checker.toolchain.devices import require_device
from zoo_checker.toolchain.identify import identify
from zoo_checker.toolchain.probe import probe
from zoo_checker.toolchain.releases import tools_for

# A runner that was killed cannot tell us to clear up.
_IDLE_SECONDS = 120


@dataclass(frozen=True)
class Order:
    """What a worker needs to know of the run."""

    run: RunHeader
    iree: str | None
    keep_models: bool


class _Outpost:
    """This worker's part in one run."""

    def __init__(self, order: Order) -> None:
        workdir = user_cache_path("zoo-runner")
        self._tools = tools_for(order.iree, workdir)
        toolchain = identify(self._tools, None)
        if not order.run.toolchain.build and not toolchain.commit:
            # A local build names no commit; the runner had it from elsewhere.
            toolchain = structs.replace(toolchain, commit=order.run.toolchain.commit)
        here = structs.replace(
            order.run, toolchain=toolchain, packages=order.run.packages | libraries()
        )
        if difference := here.unlike(order.run):
            raise SetupError(f"it and the runner have different {difference}")
        sweep(workdir)
        self._run_folder = RunFolder(workdir, f"{order.run.id}-{secrets.token_hex(3)}")
        self._workspace = Workspace(self._run_folder, order.run.config.name, room_to_keep=0)
        transfers = self._workspace.transfers(Downloader(Event()), keep=order.keep_models)
        self._runner = CaseRunner(self._tools, self._workspace, transfers, WarmPool())
        self._admission = Admission(transfers.stop)
        # Always named, as this machine is loaded otherwise than one of its kind that runs alone.
        self._host = f"{this_host(jobs=0).kind}-dask"
        self._able: set[Target] = set()
        self.busy = 0
        self.idle_timer: Timer | None = None

    def check(self, task: Task, parcel: Parcel) -> Outcome:
        self._require_able(task)
        folder = self._workspace.scratch / f"{text_id(task.case.id)}-files"
        try:
            case = parcel.unpack(task.case, folder)
            shipped = replace(
                task, case=case, keep_whatever_its_size=False, sent_from=task.case.path
            )
            with self._admission.next_of(deque([shipped])):
                outcome = self._runner.check(shipped)
            return replace(outcome, result=structs.replace(outcome.result, host=self._host))
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        self._runner.close()
        self._run_folder.remove()

    def _require_able(self, task: Task) -> None:
        """This machine may lack the device, or a file that the flags name."""
        if task.target not in self._able:
            if task.target.device:
                require_device(self._tools, task.target.device)
            probe(self._tools, task.settings, task.target, self._run_folder.path)
            self._able.add(task.target)


_outposts: dict[str, _Outpost] = {}
_lock = Lock()


def check_on_worker(order: Order, task: Task, parcel: Parcel) -> Outcome | None:
    """None if the run ended first."""
    try:
        outpost = _enter(order)
        try:
            return outpost.check(task, parcel)
        finally:
            _leave(outpost, order.run.id)
    except Stopped:
        return None
    except SetupError as error:
        return unchecked(task, Reason.LOST, f"a worker cannot check it: {error}")
    except OSError as error:
        return unchecked(task, Reason.DISK, f"a worker cannot store it: {error}")


def release(run_id: str) -> None:
    with _lock:
        outpost = _outposts.pop(run_id, None)
    if outpost:
        outpost.close()


def _enter(order: Order) -> _Outpost:
    with _lock:
        if order.run.id not in _outposts:
            _outposts[order.run.id] = _Outpost(order)
        outpost = _outposts[order.run.id]
        outpost.busy += 1
        if outpost.idle_timer:
            outpost.idle_timer.cancel()
        return outpost


def _leave(outpost: _Outpost, run_id: str) -> None:
    with _lock:
        outpost.busy -= 1
        if not outpost.busy:
            outpost.idle_timer = Timer(_IDLE_SECONDS, release, [run_id])
            outpost.idle_timer.daemon = True
            outpost.idle_timer.start()
