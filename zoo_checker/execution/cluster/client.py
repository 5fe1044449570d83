"""Hands tasks to a Dask cluster through joblib, and gives up when the cluster is gone."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from threading import Event, Thread
from typing import Any

from joblib import Parallel, delayed

from zoo_checker.errors import SetupError
from zoo_checker.execution.cluster.parcel import pack
from zoo_checker.execution.cluster.worker import Order, check_on_worker, release
from zoo_checker.execution.request import Request
from zoo_checker.execution.task import Outcome, Task, unchecked
from zoo_checker.execution.workers import Deliver
from zoo_checker.results import Reason, Run

try:
    from distributed import Client
    from joblib._dask import DaskDistributedBackend
except ImportError as error:
    raise SetupError("--scheduler needs Dask; in a checkout: pip install '.[dask]'") from error

_ANSWER_SECONDS = 10
# Time for a worker that died to be started again.
_PATIENCE_SECONDS = 15
_POLL_SECONDS = 0.2


class _Backend(DaskDistributedBackend):  # type: ignore[misc]
    def __init__(self, client: Client, threads: int) -> None:
        super().__init__(client=client)
        self._threads = threads
        self.last_error: BaseException | None = None

    def effective_n_jobs(self, n_jobs: int) -> int:
        # With one, joblib would do the work in this process.
        return max(2, self._threads)

    def submit(self, func: object, callback: Callable[[object], None]) -> Future[object]:
        """joblib would wait for ever on a task that Dask has given up, as after killing workers."""

        def pass_over_an_error(done: Future[object]) -> None:
            if done.exception():
                self.last_error = done.exception()
                callback([None])

        future: Future[object] = super().submit(func, callback)
        future.add_done_callback(pass_over_an_error)
        return future


def connect(address: str) -> Client:
    # Its loggers print tracebacks for what we report in a line.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        return Client(address, timeout=_ANSWER_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SetupError(f"--scheduler {address}: no Dask scheduler answers ({error})") from error


class Cluster:
    def __init__(self, request: Request, run: Run, stop: Event) -> None:
        assert request.scheduler
        self.trouble: str | None = None
        self._client = connect(request.scheduler)
        self._order = Order(run.header, request.iree, request.keep_models)
        self._stop = stop

    def check(self, tasks: Sequence[Task], deliver: Deliver) -> None:
        # On a thread of its own, because joblib hangs when the last worker has died.
        driver = Thread(target=self._drive, args=(tasks, deliver), daemon=True)
        last_alive = time.monotonic()
        while not self._stop.is_set():
            if self._threads():
                last_alive = time.monotonic()
                if driver.ident is None:
                    driver.start()
            elif time.monotonic() - last_alive > _PATIENCE_SECONDS:
                self.trouble = f"the cluster has had no worker for {_PATIENCE_SECONDS} s"
                return
            self._stop.wait(_POLL_SECONDS)
            if driver.ident and not driver.is_alive():
                return

    def close(self) -> None:
        self._stop.set()
        # Whatever state the cluster is in, the results must still be recorded.
        with suppress(Exception):
            self._client.cancel(list(self._client.futures), force=True)
            self._ask(self._client.run, release, self._order.run.id, on_error="ignore")
        with suppress(Exception):
            self._client.close(timeout=_ANSWER_SECONDS)

    def _threads(self) -> int:
        with suppress(Exception):
            return sum(self._ask(self._client.nthreads).values())
        return 0

    def _ask(self, method: Callable[..., Any], *arguments: object, **named: object) -> Any:
        return method(*arguments, callback_timeout=_ANSWER_SECONDS, **named)

    def _drive(self, tasks: Sequence[Task], deliver: Deliver) -> None:
        backend = _Backend(self._client, self._threads())
        parallel = Parallel(-1, backend=backend, batch_size=1, return_as="generator_unordered")
        waiting = {task.case.id: task for task in tasks}

        def hand_over(outcome: Outcome) -> None:
            del waiting[outcome.result.case]
            deliver(outcome)

        try:
            for outcome in parallel(self._calls(tasks, hand_over)):
                if isinstance(outcome, Outcome):
                    hand_over(outcome)
        except Exception as error:  # noqa: BLE001 - Dask's errors share no base class
            self.trouble = f"the scheduler is gone, or failed: {error!r}"[:400]
            return
        why = f"the cluster gave it up: {backend.last_error!r}"[:400]
        for task in waiting.values() if not self._stop.is_set() else ():
            deliver(unchecked(task, Reason.LOST, why))

    def _calls(self, tasks: Sequence[Task], deliver: Deliver) -> Iterator[object]:
        """One at a time, so that only the files of the cases in flight are in memory."""
        for task in tasks:
            try:
                parcel = pack(task.case)
            except OSError as error:
                deliver(unchecked(task, Reason.DISK, f"{error.filename}: {error.strerror}"))
            else:
                yield delayed(check_on_worker)(self._order, task, parcel)
