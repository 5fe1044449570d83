"""Looks closer at a run's results before it is recorded: --triage, --blockers and --retime."""

import logging
import random
import shlex
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

from msgspec import structs

from report.analysis.changes import fail_alike
from report.analysis.entries import Entry, after_verdict
from report.history.store import History, StoredRun
from report.history.turns import Turn
from report.repeating import installable
from report.wording import counted, severity
from zoo_app.bisect import search
from zoo_app.blockers import with_blockers
from zoo_app.build_judges import BuildJudge
from zoo_app.one_case import CaseUnderTest, open_lab
from zoo_app.pairing import plan_pairs
from zoo_app.reduce import reduce_case
from zoo_app.reproduce import CaseHistory
from zoo_app.requesting import triage_jobs
from zoo_app.retiming import Retimer, retiming_words
from zoo_checker.errors import SetupError, Stopped
from zoo_checker.execution.session import Session
from zoo_checker.execution.task import Outcome, Task
from zoo_checker.execution.workspace import folder_name
from zoo_checker.processes.deadline import calling_at
from zoo_checker.results import Blocker, Blockers, CaseId, Result, Triage
from zoo_checker.triage.blocking import BlockerSearch
from zoo_checker.triage.destination import Destination
from zoo_checker.triage.lab import Lab

logger = logging.getLogger(__name__)

_NODES_RECORDED = 5
_NO_TIME = "the time was up"


@dataclass
class FollowUp:
    """Adds what it finds to the session's results. It never changes a verdict."""

    session: Session
    history: History
    # What each result is compared with.
    entry_of: Callable[[CaseId], Entry | None]
    stop: Event | None

    def __post_init__(self) -> None:
        plan = self.session.plan
        self._request = replace(plan.request, jobs=min(plan.jobs, triage_jobs()))
        self._tasks = {task.case.id: task for task in plan.tasks}

    def find_blockers(self, deadline: float) -> str | None:
        """Returns what it did in a sentence, if there was anything to do."""
        models = [r for r in self._failures() if r.operators[1:] and not r.blockers]
        # No night may have time for all, so they take turns.
        random.shuffle(models)
        models.sort(key=self._was_searched)
        done = 0
        with self._lab(deadline) as lab, suppress(Stopped):
            search = BlockerSearch(lab, self._request.jobs or 1)
            for result in models:
                again = with_blockers(
                    search, self._tasks[result.case], self.session.plan.setup.tools
                )
                found = again.blockers
                if found and fail_alike(result, again) and (found.alone or not lab.stop.is_set()):
                    self._record(result.case, blockers=_shortened(found))
                    done += 1
        return (
            f"Blockers of {done:,} of {counted(len(models), 'failing model')}." if models else None
        )

    def triage(self, deadline: float, reproducers: Path | None) -> str | None:
        """Bisects and reduces one case of each new cause, the gravest and largest first."""
        causes, done = self._new_causes(), 0
        with self._lab(deadline) as lab:
            for result, turn in causes:
                if lab.stop.is_set():
                    break
                logger.info("Triaging %s", result.case)
                task = self._tasks[result.case]
                share = (deadline - time.monotonic()) / (len(causes) - done)
                folder = lab.new_folder()
                if reproducers:
                    name = f"{folder_name(result.case)}.reduced"
                    folder = reproducers / self.session.run.config.name / name
                found = self._bisected(lab, task, turn)
                self._record(result.case, triage=found)
                found = self._reduced(found, task, turn, folder, share / 2, deadline)
                self._record(result.case, triage=found)
                done += 1
        return f"Triage of {done:,} of {counted(len(causes), 'new cause')}." if causes else None

    def retime(self, deadline: float, earlier: Sequence[StoredRun]) -> str | None:
        """Times passing cases in pairs with the builds of `earlier` runs, suspected steps first."""
        run, setup = self.session.run.header, self.session.plan.setup
        results = self.session.journal.results.values()
        due = plan_pairs(run, results, self.entry_of, self.history, earlier)
        done = []
        with self._lab(deadline) as lab, suppress(Stopped):
            retimer = Retimer(lab, self._request, setup, len(due), self._note)
            for one in due:
                if paired := retimer.against(one.run, self._tasks[one.case], deadline):
                    self._record(one.case, paired=paired)
                    done.append(one)
        return retiming_words(due, done) if due else None

    @contextmanager
    def _lab(self, deadline: float) -> Iterator[Lab]:
        with open_lab(self._request, self.stop) as lab, calling_at(deadline, lab.stop.set):
            yield lab

    def _failures(self) -> list[Result]:
        results = self.session.journal.results.values()
        return [result for result in results if result.is_failure and not result.reference_suspect]

    def _was_searched(self, result: Result) -> bool:
        entry = self.entry_of(result.case)
        return bool(entry and entry.result.blockers)

    def _record(self, case: CaseId, **found: object) -> None:
        journal = self.session.journal
        journal.add(Outcome(structs.replace(journal.results[case], **found)))

    def _note(self, case: CaseId, text: str) -> None:
        self._record(case, notes=(*self.session.journal.results[case].notes, text))

    def _new_causes(self) -> list[tuple[Result, Turn | None]]:
        """Returns the quickest case of each signature that raises an alarm under this build."""
        run, config = self.session.run.header, self._request.config
        causes: dict[str | None, list[tuple[Result, Turn | None]]] = defaultdict(list)
        for result in map(config.annotated, self._failures()):
            entry = after_verdict(self.entry_of(result.case), result, None, run, b"")
            is_new = (
                entry.alarm_run and entry.alarm_run.toolchain.identity == run.toolchain.identity
            )
            if is_new and not result.fails_as_expected:
                regression = entry.regression
                turn = Turn(regression.last_good, regression.first_bad) if regression else None
                causes[result.signature].append((result, turn))
        ranked = sorted(causes.values(), key=lambda cases: (severity(cases[0][0]), -len(cases)))
        due = (cases for cases in ranked if not any(result.triage for result, _ in cases))
        return [min(cases, key=lambda pair: sum(pair[0].seconds.values())) for cases in due]

    def _bisected(self, lab: Lab, task: Task, turn: Turn | None) -> Triage:
        if turn is None:
            return Triage()
        good, bad = installable(turn.good.toolchain), installable(turn.bad.toolchain)
        try:
            if not (good and bad):
                raise SetupError("one end is a local build; `git bisect run` takes those")
            run, result = self.session.run, self.session.journal.results[task.case.id]
            # A local build may bear a release's stamp, and yet not speak for it.
            seen = {bad: (run.toolchain, result)} if run.toolchain.release else {}
            judge = BuildJudge(lab, self._request, task.case, None, seen)
            found = search(judge, self.history, good, bad, nightlies=False)
        except (SetupError, OSError, Stopped) as trouble:
            return Triage(remarks=(_not("bisected", trouble),))
        remarks = [
            f"It may also be {version}, which could not be judged." for version in found.unjudged
        ]
        remarks += [f"It fails otherwise with {found.first_after}."] if found.fails_unlike else []
        return Triage(
            last_good=found.last_before,
            first_bad=found.first_after,
            commits=found.commits,
            remarks=tuple(remarks),
        )

    def _reduced(
        self,
        found: Triage,
        task: Task,
        turn: Turn | None,
        folder: Path,
        seconds: float,
        cutoff: float,
    ) -> Triage:
        subject = CaseUnderTest(self._request, self.session.plan.setup, task)
        try:
            written = reduce_case(
                *(subject, Destination(folder), CaseHistory({}, turn), time.monotonic() + seconds),
                stop=self.stop,
                past=False,
                settles_for_dispatch=True,
                cutoff=cutoff,
            )
            if written.interruption:
                raise written.interruption
            if written.discrepancy:
                raise SetupError(f"its script did not fail alike: {written.discrepancy}")
        except (SetupError, OSError, Stopped) as trouble:
            return structs.replace(found, remarks=(*found.remarks, _not("reduced", trouble)))
        found = structs.replace(found, remarks=(*found.remarks, *written.remarks))
        if form := next((form for form in written.forms if form.text), None):
            command = shlex.join(form.command)
            return structs.replace(found, file=form.file, text=form.text, command=command)
        return found


def _not(done: str, trouble: BaseException) -> str:
    return f"Not {done}: {_NO_TIME if isinstance(trouble, Stopped) else trouble}."


def _shortened(found: Blockers) -> Blockers:
    def short(blocker: Blocker) -> Blocker:
        return structs.replace(blocker, nodes=blocker.nodes[:_NODES_RECORDED])

    together = found.together and short(found.together)
    return structs.replace(found, alone=tuple(map(short, found.alone)), together=together)
