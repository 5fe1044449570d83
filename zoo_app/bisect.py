"""Finds the release of IREE that broke, slowed or fixed a case, or judges one build for git."""

from dataclasses import dataclass
from threading import Event

from packaging.version import Version

from report.analysis.changes import fail_alike
from report.analysis.figures import FIGURE_BY_KEY
from report.history.store import History
from report.links import commit_range_url
from zoo_app.build_judges import BuildJudge, FigureJudge
from zoo_app.observer import NOBODY, Observer
from zoo_app.one_case import open_lab
from zoo_app.options import BisectOptions
from zoo_app.recorded import as_recorded
from zoo_app.requesting import single_request
from zoo_checker.errors import SetupError, UsageError
from zoo_checker.execution.request import Request
from zoo_checker.toolchain.releases import as_release, releases_between
from zoo_checker.triage.bisection import find_turn
from zoo_checker.triage.lab import Lab, find_case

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
        judge = _judge(lab, request, case, options, observer)
        return search(judge, history, options.good, options.bad, nightlies=options.nightlies)


def judge_build(
    case: str, options: BisectOptions, observer: Observer = NOBODY, stop: Event | None = None
) -> bool | None:
    """Returns whether the case passes with `options.iree`, or None if that cannot be told."""
    if not options.iree or options.bad or (options.good and not options.figure):
        raise UsageError(_EITHER)
    if options.figure and not options.good:
        raise UsageError("--figure with --iree needs --good, the build to hold that one against")
    build = options.iree
    case, options, _ = as_recorded(case, options)
    request = single_request(options)
    with open_lab(request, stop) as lab:
        judge = _judge(lab, request, case, options, observer)
        return judge.passes(build)


def _judge(
    lab: Lab, request: Request, case: str, options: BisectOptions, observer: Observer
) -> BuildJudge:
    found = find_case(request, case)
    if not options.figure:
        if options.ratio:
            raise UsageError("--ratio needs a --figure")
        return BuildJudge(lab, request, found, options.signature, observer=observer)
    if options.signature:
        raise UsageError("--signature is for a failure, and --figure for a case that passes")
    figure, good, ratio = FIGURE_BY_KEY[options.figure], options.good, options.ratio
    return FigureJudge(
        lab, request, found, None, observer=observer, figure=figure, good=good, ratio=ratio
    )


def search(
    judge: BuildJudge, history: History, good: str | None, bad: str | None, *, nightlies: bool
) -> Bisection:
    """Bisects between `good` and `bad`. History supplies either one that is None."""
    if not (good and bad):
        known_good, known_bad = judge.ends_in(history)
        good, bad = good or known_good, bad or known_bad
    passing, failing = _release(good), _release(bad)
    if passing == failing:
        raise SetupError(f"{passing} cannot be both the good version and the bad one")
    judge.require_right_ends(passing, failing)

    older, newer = sorted((passing, failing))
    nightlies |= older.is_prerelease or newer.is_prerelease
    between = releases_between(older, newer, judge.request.workdir, nightlies)
    was_fixed = passing is newer

    def has_turned(version: str) -> bool | None:
        passes = judge.passes(version)
        return None if passes is None else passes is was_fixed

    turn = find_turn([str(version) for version in (older, *between, newer)], has_turned)
    (before, _), (after, result) = judge.seen[turn.last_before], judge.seen[turn.first_after]
    is_unlike = result.is_failure and not fail_alike(result, judge.seen[str(failing)][1])
    return Bisection(
        last_before=turn.last_before,
        first_after=turn.first_after,
        was_fixed=was_fixed,
        unjudged=tuple(turn.unjudged),
        fails_unlike=str(failing) if is_unlike else None,
        commits=commit_range_url(before, after),
    )


def _release(text: str) -> Version:
    if release := as_release(text):
        return release
    raise SetupError(
        f"{text!r} is not a version of IREE such as 3.13.0; "
        "for local builds, use `git bisect run` with --iree DIR"
    )
