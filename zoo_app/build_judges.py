"""Tells good builds of IREE from bad ones, for one case: by its verdict, or by one figure."""

import logging
from dataclasses import dataclass, field
from math import inf, sqrt

from joblib import Parallel, delayed
from msgspec.structs import replace
from packaging.version import Version

from report.analysis.changes import fail_alike
from report.analysis.figures import Figure
from report.history.store import History
from report.history.turns import Turn, failing_since, last_step, last_turn
from report.links import commit_range_url
from report.repeating import installable
from report.views.build_comparison import FigureRow, verdict_words
from report.wording import build_name, outcome, outcome_and
from zoo_app.observer import NOBODY, BuildTest, Observer
from zoo_app.one_case import CaseUnderTest
from zoo_app.two_builds import Comparer
from zoo_checker.errors import SetupError, Stopped
from zoo_checker.execution.confirming import FROM_A_BUSY_MACHINE
from zoo_checker.execution.request import Request, set_up
from zoo_checker.frontends.model import INSTALL_EXTRA
from zoo_checker.results import Difference, Effect, Reason, Result, Stage, Status, Toolchain
from zoo_checker.sources.case import Case
from zoo_checker.triage.lab import Examined, Lab

logger = logging.getLogger(__name__)

_WITH_ANY_COMPILER = (Reason.ARCHIVE, Reason.MODEL, Reason.CONVERTER, Reason.DATA, Reason.REFERENCE)
_NO_REGRESSION = "It fails in the oldest release too, so no release since then has broken it"
# About as many builds as one search times. They share the risk of a wrong turn.
_BUILDS_TIMED = 10


@dataclass
class BuildJudge:
    """Checks one case with any build of IREE."""

    lab: Lab
    request: Request
    case: Case
    # A failure whose signature lacks this text is not the one that is being looked for.
    signature: str | None
    seen: dict[str, tuple[Toolchain, Result]] = field(default_factory=dict)
    observer: Observer = NOBODY

    def passes(self, iree: str) -> bool | None:
        """Checks the case with this build. None if that cannot be installed or judged."""
        test = BuildTest(iree, *self._verdict(iree))
        self.observer.tested(test)
        return test.passes

    def _verdict(self, iree: str) -> tuple[bool | None, str]:
        if iree in self.seen:
            return self._judged(self.seen[iree][1])
        try:
            subject = self._subject(iree)
            result, needs_iree = self._confirmed(subject)
        except SetupError as error:
            return None, str(error)
        if not needs_iree:
            raise SetupError(f"{result.case} cannot be checked: {result.message}")
        if result.status is Status.ERROR:
            return None, str(result.message)
        self.seen[iree] = subject.setup.toolchain, result
        return self._judged(result)

    def _subject(self, iree: str) -> CaseUnderTest:
        subject = CaseUnderTest.of(self.request.with_iree(iree), self.case)
        if not subject.task.target.device and not subject.task.settings.compile_only:
            raise SetupError("it has no device to run on; -C judges by compiling alone")
        return subject

    def _judged(self, result: Result) -> tuple[bool | None, str]:
        words = outcome_and(result, result.signature)
        if result.flaky:
            return None, f"flaky: it passed after {result.signature}"
        if result.signature and self.signature and self.signature not in result.signature:
            return None, f"another failure: {words}"
        return result.status is Status.PASSED, words

    def _confirmed(self, subject: CaseUnderTest) -> tuple[Result, bool]:
        """Checks a failure again, since one flake would misdirect the whole search.

        Also returns whether another build could end otherwise.
        """
        failure = None
        for _ in range(1 + subject.task.retries):
            examined = self.lab.examine(subject.task, subject.setup.tools)
            examined.discard()
            result, needs_iree = examined.result, _depends_on_iree(examined)
            if not (result.is_failure and needs_iree):
                break
            if result.cause not in FROM_A_BUSY_MACHINE:
                failure = failure or result
            else:
                logger.info("%s: %s, which a busy machine may cause", result.case, result.signature)
        if failure and result.status is Status.PASSED:
            return replace(failure, flaky=True), True
        return result, needs_iree

    def require_right_ends(self, good: Version, bad: Version) -> None:
        at_once = Parallel(min(2, self.request.jobs or 1), backend="threading")
        verdicts = at_once(delayed(self.passes)(str(version)) for version in (good, bad))
        for version, passes, label in zip((good, bad), verdicts, ("good", "bad"), strict=True):
            if passes is not (version is good):
                did = {True: "passes", False: "fails", None: "cannot be judged"}[passes]
                said = f"{self.case.id} {did} with {version}, which should be the {label} one"
                if verdicts == [False, False] and good < bad:
                    is_alike = fail_alike(self.seen[str(good)][1], self.seen[str(bad)][1])
                    said += f". {_NO_REGRESSION if is_alike else 'It fails in another way there'}"
                    said += "; to look further back, give an older --good"
                raise SetupError(said)

    def ends_in(self, history: History) -> tuple[str, str]:
        """Returns the good and the bad version of the case's last turn."""
        series = set_up(self.request).series.name
        turn = last_turn(history, series, self.case.id)
        runs = history.series().get(series, [])
        if turn is None and (oldest := failing_since(history, runs, self.case.id)):
            raise SetupError(
                f"{self.case.id} has never passed in the series {series}, which goes back to "
                f"{build_name(oldest.toolchain)}. {_NO_REGRESSION}; to look further back, "
                "give --good and --bad"
            )
        if turn is None:
            raise SetupError(
                f"the series {series} in {history.folder} has no turn between passing and failing "
                f"for {self.case.id}; give --good and --bad"
            )
        return _versions_of(turn)


@dataclass(kw_only=True)
class FigureJudge(BuildJudge):
    """Holds each build against the good one, in pairs if the figure is a time."""

    figure: Figure
    good: str | None = None
    # The least ratio to the good build that is bad. Without one, any worse build is.
    ratio: float | None = None
    _found: dict[str, Difference] = field(default_factory=dict)

    def ends_in(self, history: History) -> tuple[str, str]:
        series = set_up(self.request).series.name
        if turn := last_step(history, series, self.case.id, self.figure):
            return _versions_of(turn)
        raise SetupError(
            f"the series {series} in {history.folder} has no recent step in the "
            f"{self.figure.title} of {self.case.id}; give --good and --bad"
        )

    def require_right_ends(self, good: Version, bad: Version) -> None:
        self.good = str(good)
        if (passes := self.passes(str(bad))) is not False:
            said = "is no worse" if passes else "cannot be told to be worse"
            raise SetupError(f"{bad}, the bad one, {said} than {good} in {self.figure.title}")
        # Halfway, so that a lesser change on the way does not draw the search.
        whole = self._found[str(bad)].ratio
        self.ratio = self.ratio or (whole and sqrt(whole))

    def _verdict(self, iree: str) -> tuple[bool | None, str]:
        assert self.good
        base = self._subject(self.good)
        try:
            new = self._subject(iree)
        except SetupError as error:
            return None, str(error)
        timed = [self.figure.key] if self.figure.is_noisy else []
        comparer = Comparer(self.lab, timed, _BUILDS_TIMED, self.request.jobs or 1)
        compared = comparer.compare(base, new)
        if self.lab.stop.is_set():
            raise Stopped
        if compared.base.status is not Status.PASSED:
            ending = outcome(compared.base)
            raise SetupError(f"{self.case.id} does not pass with the good {self.good}: {ending}")
        if not (found := compared.figures.get(self.figure.key)):
            lack = f"it gives no {self.figure.title}" if not compared.kind else None
            return None, next(iter(compared.untimed), lack or verdict_words(compared))
        self._found[iree] = found
        self.seen[self.good] = base.setup.toolchain, compared.base
        self.seen[iree] = new.setup.toolchain, compared.new
        return self._is_good(found), FigureRow(self.case.id, self.figure, found).sentence

    def _is_good(self, found: Difference) -> bool | None:
        if found.change is Effect.WORSE:
            return bool(self.ratio and found.ratio and found.ratio < self.ratio)
        if found.change is Effect.UNSURE and not (self.ratio and (found.high or inf) < self.ratio):
            return None
        return True


def _depends_on_iree(examined: Examined) -> bool:
    result, prepared = examined.result, examined.stages.prepared
    if result.is_failure:
        return not (result.stage is Stage.IMPORT and prepared and prepared.model.is_converted)
    if result.reason is Reason.REFERENCE and result.stage is Stage.VERIFY:
        # It is this build's answer that cannot be judged.
        return True
    return result.reason not in _WITH_ANY_COMPILER and INSTALL_EXTRA not in (result.message or "")


def _versions_of(turn: Turn) -> tuple[str, str]:
    good, bad = turn.good.toolchain, turn.bad.toolchain
    first, second = installable(good), installable(bad)
    if not (first and second):
        commits = commit_range_url(good, bad)
        raise SetupError(
            f"it turned between {build_name(good)} and {build_name(bad)}, and a local build "
            "cannot be installed. Use `git bisect run` with --iree DIR, or give --good and --bad"
            + (f". The commits: {commits}" if commits else "")
        )
    return first, second
