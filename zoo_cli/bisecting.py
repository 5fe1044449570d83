"""The work of `bisect`."""

from dataclasses import dataclass, field, replace

from packaging.version import Version

from report.history.store import History
from report.history.turns import last_turn
from report.site.urls import commit_range_url
from report.wording import outcome
from zoo_checker.errors import SetupError
from zoo_checker.execution.confirming import FROM_A_BUSY_MACHINE
from zoo_checker.execution.request import Request, set_up
from zoo_checker.results import Reason, Result, Status, Toolchain
from zoo_checker.sources.case import Case
from zoo_checker.toolchain.releases import as_release, releases_between
from zoo_checker.triage.bisection import find_turn
from zoo_checker.triage.lab import Lab
from zoo_cli.console import show
from zoo_cli.triage import Subject

_WITH_ANY_COMPILER = (Reason.ARCHIVE, Reason.DATA, Reason.REFERENCE)


@dataclass
class Judge:
    lab: Lab
    request: Request
    case: Case
    signature: str | None
    seen: dict[str, tuple[Toolchain, Result]] = field(default_factory=dict)

    def passes(self, iree: str) -> bool | None:
        """None for a version that cannot be installed or judged."""
        try:
            subject = Subject.of(replace(self.request, iree=iree, iree_source=None), self.case)
            if not subject.task.target.device and not subject.task.settings.compile_only:
                raise SetupError("it has no device to run on; -C judges by compiling alone")
            result = self._confirmed(subject)
        except SetupError as error:
            show([f"{iree}: not judged: {error}"])
            return None
        if result.reason in _WITH_ANY_COMPILER:
            raise SetupError(f"{result.case} cannot be checked: {result.message}")
        if result.status is Status.ERROR:
            show([f"{iree}: not judged: {result.message}"])
            return None
        self.seen[iree] = subject.setup.toolchain, result
        words = ": ".join(filter(None, (outcome(result), result.signature)))
        if result.signature and self.signature and self.signature not in result.signature:
            show([f"{iree}: not judged: another failure: {words}"])
            return None
        show([f"{iree}: {words}"])
        return result.status is Status.PASSED

    def _confirmed(self, subject: Subject) -> Result:
        """One timeout on a busy machine would send the whole search the wrong way."""
        for _ in range(1 + subject.task.retries):
            examined = self.lab.examine(subject.task, subject.setup.tools)
            examined.discard()
            if examined.result.cause not in FROM_A_BUSY_MACHINE:
                break
        return examined.result


def search(
    judge: Judge, history: History, good: str | None, bad: str | None, *, nightlies: bool
) -> int:
    if not (good and bad):
        known_good, known_bad = _ends_in_history(judge, history)
        good, bad = good or known_good, bad or known_bad
    passing, failing = _release(good), _release(bad)
    if passing == failing:
        raise SetupError(f"{passing} cannot be both the good version and the bad one")
    for version, should_pass, label in ((passing, True, "good"), (failing, False, "bad")):
        if (passes := judge.passes(str(version))) is not should_pass:
            did = {True: "passes", False: "fails", None: "cannot be judged"}[passes]
            raise SetupError(
                f"{judge.case.id} {did} with {version}, which should be the {label} one"
            )

    older, newer = sorted((passing, failing))
    nightlies |= older.is_prerelease or newer.is_prerelease
    between = releases_between(older, newer, judge.request.workdir, nightlies)
    was_fixed = passing is newer

    def has_turned(version: str) -> bool | None:
        passes = judge.passes(version)
        return None if passes is None else passes is was_fixed

    turn = find_turn([str(version) for version in (older, *between, newer)], has_turned)
    (before, _), (after, result) = judge.seen[turn.last_before], judge.seen[turn.first_after]
    last, first = ("bad", "good") if was_fixed else ("good", "bad")
    show([f"last {last}: {turn.last_before}", f"first {first}: {turn.first_after}"])
    if turn.unjudged:
        show([f"  or one of these, which could not be judged: {', '.join(turn.unjudged)}"])
    if not was_fixed and result.signature != judge.seen[str(failing)][1].signature:
        show([f"  it fails otherwise than {failing}; --signature looks for one failure only"])
    show([f"commits: {commit_range_url(before, after) or 'not known'}"])
    return 0


def _ends_in_history(judge: Judge, history: History) -> tuple[str, str]:
    series = set_up(judge.request).series.name
    turn = last_turn(history, series, judge.case.id)
    if turn is None:
        raise SetupError(
            f"the series {series} in {history.folder} has no turn between passing and failing "
            f"for {judge.case.id}; give --good and --bad"
        )
    good, bad = turn.good.toolchain, turn.bad.toolchain
    return good.release or good.version, bad.release or bad.version


def _release(text: str) -> Version:
    if release := as_release(text):
        return release
    raise SetupError(
        f"{text!r} is not a version of IREE such as 3.13.0; "
        "for local builds, use `git bisect run` with --iree DIR"
    )
