"""Checks cases: plans a run for each configuration, carries it out, and records it."""

import dataclasses
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from threading import Event
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from report.analysis.standing import Entry
from report.exports.judged import Judged
from report.exports.terminal import Repeating
from report.history.comparison import beside_its_build, entries_before, runs_before
from report.history.store import History
from report.wording import build_name, counted, target_name
from zoo_app.expectations import require_updatable, update_expectations
from zoo_app.from_history import narrowed_to_last_run, with_its_turn
from zoo_app.observer import NOBODY, Observer
from zoo_app.options import CheckOptions
from zoo_app.outputs import make_outputs
from zoo_app.recording import CheckReport, Recorder
from zoo_app.requesting import make_requests
from zoo_checker.execution.plan import Plan, choose_cases, make_plan, own_share
from zoo_checker.execution.request import Request, Setup, set_up
from zoo_checker.execution.resuming import new_journal, resumed_journal
from zoo_checker.execution.run_folder import RESCUED_HISTORY, RunFolder, sweep
from zoo_checker.execution.session import Session
from zoo_checker.processes.deadline import calling_when
from zoo_checker.processes.warm import WarmPool
from zoo_checker.results import CaseId, Result, Run
from zoo_checker.sources.case import Case

if TYPE_CHECKING:
    from zoo_app.follow_up import FollowUp

logger = logging.getLogger(__name__)

Part = TypeVar("Part")


def check(
    options: CheckOptions,
    observer: Observer = NOBODY,
    stop: Event | None = None,
    *,
    pool: WarmPool | None = None,
) -> CheckReport:
    """Checks the cases under each configuration.

    After `stop` or a KeyboardInterrupt, the results so far are saved as an incomplete run.
    """
    deadline = options.max_time and time.monotonic() + options.max_time
    with closing(pool or WarmPool()) as pool:
        requests = make_requests(options)
        recorder = Recorder(
            make_outputs(options, options, several_runs=len(requests) > 1), observer
        )
        return Check(options, recorder, stop, deadline, pool).run(requests)


def selected_cases(
    request: Request, options: CheckOptions, observer: Observer = NOBODY
) -> list[Case]:
    """Returns the cases that a check of this request would take, the skipped ones included."""
    chosen: Request | None = request
    if options.rerun or request.rotation:
        chosen = _narrowed(request, set_up(request), options, History(options.history), observer)
    cases = own_share(chosen, choose_cases(chosen)[1]) if chosen else ()
    return sorted(cases, key=lambda case: case.id)


def _narrowed(
    request: Request, setup: Setup, options: CheckOptions, history: History, observer: Observer
) -> Request | None:
    """Applies what history has to say about the selection. None if that leaves nothing."""
    if not options.rerun:
        return with_its_turn(request, setup, history)
    which, series = options.rerun, setup.series.name
    return narrowed_to_last_run(
        request, which, history, series, resuming=options.resume, observer=observer
    )


@dataclass
class Check:
    """Carries out requests, one after the other."""

    options: CheckOptions
    recorder: Recorder
    stop: Event | None = None
    # By the monotonic clock.
    deadline: float | None = None
    pool: WarmPool = field(default_factory=WarmPool)
    _interruption: KeyboardInterrupt | None = field(default=None, init=False)

    def run(self, requests: Sequence[Request]) -> CheckReport:
        with ExitStack() as held:
            spent_folders = self._check_and_keep(requests, held)
            report = self.recorder.finish(self._interruption)
            for folder in spent_folders:
                folder.remove()
        return report

    def _check_and_keep(self, requests: Sequence[Request], held: ExitStack) -> list[RunFolder]:
        """Checks and saves each run. Returns the run folders that nothing will be resumed from."""
        options, recorder = self.options, self.recorder
        # All are planned first, so that a fault in the last does not show only at dawn.
        plans, sessions = list(self._plans(requests)), []
        for plan in plans:
            run, journal = (resumed_journal if options.resume else new_journal)(
                plan, options.command
            )
            held.callback(journal.run_folder.release)
            sessions.append(Session(plan, run, journal, self.pool))
        sweep(requests[0].workdir)

        runs: list[Judged] = []
        # A closer look comes before recording, but must not take another configuration's time.
        follows_up = options.triage or options.blockers or options.retime
        for together in [sessions] if follows_up else ([session] for session in sessions):
            checked = []
            for session in takewhile(lambda _: not self._interruption, together):
                self._check(session)
                checked.append(session)
            if follows_up and not self._interruption:
                self._follow_up(checked)
            runs += [recorder.judge(self._keep(one), _repeating(one)) for one in checked]
        if options.reproducers and not self._interruption:
            self._write_reproducers(plans, runs)

        is_complete = all(judged.run.complete for judged in runs)
        is_resumable = options.command and not recorder.outputs.by_hand
        is_rebuilt = any(plan.setup.tools.replaced_file() for plan in plans)
        if is_resumable and not (is_complete or is_rebuilt):
            recorder.observer.note("The same command with --resume finishes the run.")
        is_over = not is_resumable or (is_complete and not self._interruption)
        return [s.journal.run_folder for s in sessions if is_over and recorder.all_saved]

    def _plans(self, requests: Sequence[Request]) -> Iterator[Plan]:
        if requests[0].scheduler:
            from zoo_checker.execution.cluster.client import connect

            connect(requests[0].scheduler).close()
        history, observer = self.recorder.history, self.recorder.observer
        for request in requests:
            if self.options.update_expectations:
                require_updatable(request.config)
            setup = set_up(request)
            if chosen := _narrowed(request, setup, self.options, history, observer):
                plan = make_plan(chosen, setup)
                if self.recorder.outputs.joins_history:
                    plan = dataclasses.replace(plan, run=beside_its_build(history, plan.run))
                yield plan

    def _check(self, session: Session) -> None:
        recorder, observer = self.recorder, self.recorder.observer
        run, cases, done = session.run, len(session.tasks), len(session.journal.results)
        logger.info(
            "Checking %s with %s for %s%s",
            counted(cases, "case"),
            build_name(run.toolchain),
            target_name(run),
            f"; {done:,} finished earlier" if done else "",
        )
        try:
            entry_of = self._entries_before(run)
            with (
                recorder.preparing(cases),
                observer.checking(cases),
                calling_when(self.stop, session.stop),
            ):
                session.inform(lambda case: _verdicts_in(entry_of(case)))
                session.check_all(None, observer, self.deadline)
        except KeyboardInterrupt as interruption:
            logger.warning("Interrupted; keeping the results so far")
            self._interruption = interruption

    def _entries_before(self, run: Run) -> Callable[[CaseId], Entry | None]:
        joins = self.recorder.outputs.joins_history
        return entries_before(self.recorder.history, run, joins_history=joins)

    def _follow_up(self, sessions: Sequence[Session]) -> None:
        from zoo_app.follow_up import FollowUp

        options, recorder = self.options, self.recorder
        looks = [
            FollowUp(session, recorder.history, self._entries_before(session.run), self.stop)
            for session in sessions
        ]
        triage = partial(FollowUp.triage, reproducers=options.reproducers)
        try:
            self._share(options.triage, triage, looks)
            self._share(options.retime, self._retime, looks)
            self._share(options.blockers, FollowUp.find_blockers, looks)
        except KeyboardInterrupt as interruption:
            self._interruption = interruption
        except Exception:  # The verdicts are recorded, whatever becomes of a closer look.
            logger.exception("A closer look at the results ended with a bug in Zoo Runner")

    def _retime(self, look: "FollowUp", deadline: float) -> str | None:
        joins = self.recorder.outputs.joins_history
        earlier = runs_before(self.recorder.history, look.session.run, joins_history=joins)
        return look.retime(deadline, earlier)

    def _share(
        self, seconds: float | None, work: Callable[[Part, float], str | None], parts: list[Part]
    ) -> None:
        """Gives each part an equal share of the time that is left."""
        end = min(time.monotonic() + (seconds or 0), self.deadline or math.inf)
        for done, part in enumerate(parts):
            now = time.monotonic()
            if now < end and (sentence := work(part, now + (end - now) / (len(parts) - done))):
                logger.info("%s", sentence)

    def _keep(self, session: Session) -> Run:
        with self.recorder.observer.deferring_interrupts() as deferred:
            run = self._with_expectations(session.finish(), session.plan)
            rescue = session.journal.run_folder.path / RESCUED_HISTORY
            self.recorder.keep(run, session.journal.text, rescue)
        self._interruption = self._interruption or next(iter(deferred), None)
        return run

    def _with_expectations(self, run: Run, plan: Plan) -> Run:
        """Adds to each result what the configuration expects, after updating that if asked to."""
        config, recorder = plan.request.config, self.recorder
        if recorder.outputs.by_hand:
            return run
        if self.options.update_expectations and run.complete:
            with recorder.noting_trouble():
                config = update_expectations(config, run.results, plan.listed, recorder.observer)
        elif self.options.update_expectations:
            logger.warning("%s is not updated until the run is complete", config.path)
        return replace(run, results=list(map(config.annotated, run.results)))

    def _write_reproducers(self, plans: Sequence[Plan], runs: Sequence[Judged]) -> None:
        from zoo_app.alarm_reproducers import write_reproducers

        folder, observer = self.options.reproducers, self.recorder.observer
        assert folder
        try:
            for plan, judged in zip(plans, runs, strict=True):
                write_reproducers(plan, judged, folder, self.deadline, observer, self.stop)
        except KeyboardInterrupt as interruption:
            self._interruption = interruption


def _verdicts_in(entry: Entry | None) -> list[Result]:
    return [state.verdict for state in (entry, *entry.set_aside) if state.verdict] if entry else []


def _repeating(session: Session) -> Repeating:
    return Repeating(session.journal.text, session.plan.setup.executables, session.kept_folders)
