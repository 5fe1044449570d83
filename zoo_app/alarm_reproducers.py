"""Writes a reproducer for each alarm of a run, for --reproducers."""

import logging
from collections import Counter
from pathlib import Path
from threading import Event

from report.exports.judged import Judged
from report.history.turns import Turn
from report.wording import counted
from zoo_app.observer import NOBODY, Observer
from zoo_app.one_case import CaseUnderTest, open_lab
from zoo_app.reproduce import CaseHistory, write_folder
from zoo_checker.errors import SetupError, Stopped
from zoo_checker.execution.plan import Plan
from zoo_checker.execution.workspace import folder_name
from zoo_checker.processes.deadline import calling_at
from zoo_checker.results import CaseId, Status
from zoo_checker.sources.files import size_of, walk
from zoo_checker.triage.destination import Destination
from zoo_checker.triage.lab import Lab

logger = logging.getLogger(__name__)

# A broken compiler regresses everything, and a large model's folder has gigabytes.
MAX_FOLDERS = 100
MAX_BYTES = 2 << 30


def write_reproducers(
    plan: Plan,
    judged: Judged,
    parent: Path,
    deadline: float | None,
    observer: Observer = NOBODY,
    stop: Event | None = None,
) -> None:
    """Writes as many as the limits allow. They are a convenience, so a failure only warns."""
    cases, written = _each_cause_first(judged), 0
    if not cases:
        return
    parent /= judged.run.config.name
    for case in cases[:MAX_FOLDERS]:
        if parent.exists() and sum(map(size_of, walk(parent))) > MAX_BYTES:
            break
        try:
            with open_lab(plan.request, stop) as lab, calling_at(deadline, lab.stop.set):
                written += _write_one(plan, judged, case, parent / folder_name(case), lab)
        except (SetupError, OSError) as error:
            logger.warning("No reproducer for %s: %s", case, error)
        except Stopped:
            break
    observer.note(f"Reproducers for {written:,} of {counted(len(cases), 'alarm')}: {parent}")


def _each_cause_first(judged: Judged) -> list[CaseId]:
    diff = judged.comparison.diff
    alarms = {*diff.alarms, *judged.comparison.revealed, *(result.case for result in diff.broken)}
    seen: Counter[str | None] = Counter()
    turns = {}
    for result in judged.run.results:
        if result.case in alarms and result.is_failure:
            turns[result.case] = seen[result.signature]
            seen[result.signature] += 1
    return sorted(turns, key=turns.__getitem__)


def _write_one(plan: Plan, judged: Judged, case: CaseId, folder: Path, lab: Lab) -> bool:
    subject = CaseUnderTest(
        plan.request, plan.setup, next(t for t in plan.tasks if t.case.id == case)
    )
    standing = judged.comparison.standing
    regression = standing[case].regression
    turn = Turn(regression.last_good, regression.first_bad) if regression else None
    examined = subject.examine(lab)
    if examined.result.status is not Status.FAILED:
        logger.warning("No reproducer for %s: it passed this time", case)
        return False
    write_folder(subject, lab, examined, Destination(folder), CaseHistory(standing, turn))
    return True
