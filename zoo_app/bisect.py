"""Finds the release of IREE that broke a case or fixed it, or judges one build for git."""

from dataclasses import dataclass, field, replace
from threading import Event

from joblib import Parallel, delayed
from packaging.version import Version

from report.analysis.changes import fail_alike
from report.history.store import History
from report.history.turns import failing_since, last_turn
from report.links import commit_range_url
from report.wording import build_name, outcome
from zoo_app.observer import NOBODY, BuildTest, Observer
from zoo_app.one_case import CaseUnderTest, open_lab
from zoo_app.options import BisectOptions
from zoo_app.recorded import as_recorded
from zoo_app.requesting import single_request
from zoo_checker.errors import SetupError, UsageError
from zoo_checker.execution.confirming import FROM_A_BUSY_MACHINE
from zoo_checker.execution.request import Request, set_up
from zoo_checker.results import Reason, Result, Status, Toolchain
from zoo_checker.sources.case import Case
from zoo_checker.toolchain.releases import as_release, releases_between
from zoo_checker.triage.bisection import find_turn
from zoo_checker.triage.lab import Lab, find_case

_WITH_ANY_COMPILER = (Reason.ARCHIVE, Reason.DATA, Reason.REFERENCE)
_NO_REGRESSION = "It fails in the oldest release too, so no release since then has broken it"
_EITHER = "give either --iree, for git bisect run, or --good and --bad"


@dataclass(frozen=True, kw_only=True)
class Bisection:
    """The two neighbouring releases between which a case's verdict changed."""

    last_before: str
    first_after: str
    was_fixed: bool
    # Releases between the two that could not be judged, and may be the first too.
    unjudged: tuple[str, ...]
    # The release that was given as the bad one, if `first_after` fails in another way than it.
    fails_unlike: str | None
    # A link to the commits between the two.
    commits: str | None


def bisect(
    case: str, options: BisectOptions, observer: Observer = NOBODY, stop: Event | None = None
) -> Bisection:
    """Searches the releases from good to bad. Raises Stopped if `stop` is set first."""
    if options.iree:
        raise UsageError(_EITHER)
    case, options, _ = as_recorded(case, options, takes_iree=False)
    request, history = single_request(options), History(options.history)
    with open_lab(request, stop) as lab:
        judge = BuildJudge(
            lab, request, find_case(request, case), options.signature, observer=observer
        )
        return search(judge, history, options.good, options.bad, nightlies=options.nightlies)


def judge_build(
    case: str, options: BisectOptions, observer: Observer = NOBODY, stop: Event | None = None
) -> bool | None:
    """Returns whether the case passes with `options.iree`, or None if that cannot be told."""
    if not options.iree or options.good or options.bad:
        raise UsageError(_EITHER)
    build = options.iree
    case, options, _ = as_recorded(case, options)
    request = single_request(options)
    with open_lab(request, stop) as lab:
        judge = BuildJudge(
            lab, request, find_case(request, case), options.signature, observer=observer
        )
        return judge.passes(build)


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
            subject = CaseUnderTest.of(
                replace(self.request, iree=iree, iree_source=None), self.case
            )
            if not subject.task.target.device and not subject.task.settings.compile_only:
                raise SetupError("it has no device to run on; -C judges by compiling alone")
            result = self._confirmed(subject)
        except SetupError as error:
            return None, str(error)
        if result.reason in _WITH_ANY_COMPILER:
            raise SetupError(f"{result.case} cannot be checked: {result.message}")
        if result.status is Status.ERROR:
            return None, str(result.message)
        self.seen[iree] = subject.setup.toolchain, result
        return self._judged(result)

    def _judged(self, result: Result) -> tuple[bool | None, str]:
        words = ": ".join(filter(None, (outcome(result), result.signature)))
        if result.signature and self.signature and self.signature not in result.signature:
            return None, f"another failure: {words}"
        return result.status is Status.PASSED, words

    def _confirmed(self, subject: CaseUnderTest) -> Result:
        """Checks again after a timeout, which on a busy machine could misdirect the search."""
        for _ in range(1 + subject.task.retries):
            examined = self.lab.examine(subject.task, subject.setup.tools)
            examined.discard()
            if examined.result.cause not in FROM_A_BUSY_MACHINE:
                break
        return examined.result


def search(
    judge: BuildJudge, history: History, good: str | None, bad: str | None, *, nightlies: bool
) -> Bisection:
    """Bisects between `good` and `bad`. History supplies either one that is None."""
    if not (good and bad):
        known_good, known_bad = _ends_in_history(judge, history)
        good, bad = good or known_good, bad or known_bad
    passing, failing = _release(good), _release(bad)
    if passing == failing:
        raise SetupError(f"{passing} cannot be both the good version and the bad one")
    _require_right_ends(judge, passing, failing)

    older, newer = sorted((passing, failing))
    nightlies |= older.is_prerelease or newer.is_prerelease
    between = releases_between(older, newer, judge.request.workdir, nightlies)
    was_fixed = passing is newer

    def has_turned(version: str) -> bool | None:
        passes = judge.passes(version)
        return None if passes is None else passes is was_fixed

    turn = find_turn([str(version) for version in (older, *between, newer)], has_turned)
    (before, _), (after, result) = judge.seen[turn.last_before], judge.seen[turn.first_after]
    is_unlike = not was_fixed and not fail_alike(result, judge.seen[str(failing)][1])
    return Bisection(
        last_before=turn.last_before,
        first_after=turn.first_after,
        was_fixed=was_fixed,
        unjudged=tuple(turn.unjudged),
        fails_unlike=str(failing) if is_unlike else None,
        commits=commit_range_url(before, after),
    )


def _require_right_ends(judge: BuildJudge, good: Version, bad: Version) -> None:
    at_once = Parallel(min(2, judge.request.jobs or 1), backend="threading")
    verdicts = at_once(delayed(judge.passes)(str(version)) for version in (good, bad))
    for version, passes, label in zip((good, bad), verdicts, ("good", "bad"), strict=True):
        if passes is not (version is good):
            did = {True: "passes", False: "fails", None: "cannot be judged"}[passes]
            said = f"{judge.case.id} {did} with {version}, which should be the {label} one"
            if verdicts == [False, False] and good < bad:
                said += f". {_NO_REGRESSION}; to look further back, give an older --good"
            raise SetupError(said)


def _ends_in_history(judge: BuildJudge, history: History) -> tuple[str, str]:
    series = set_up(judge.request).series.name
    turn = last_turn(history, series, judge.case.id)
    runs = history.series().get(series, [])
    if turn is None and (oldest := failing_since(history, runs, judge.case.id)):
        raise SetupError(
            f"{judge.case.id} has never passed in the series {series}, which goes back to "
            f"{build_name(oldest.toolchain)}. {_NO_REGRESSION}; to look further back, give --good "
            "and --bad"
        )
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
