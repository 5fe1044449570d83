"""Does IREE support this operator, on which target, and since when?"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from report.views.series import Series
from zoo_checker.results import CaseId, RunHeader, Stage, Status

_OPERATOR_SUITE = "ops/"


@dataclass(frozen=True)
class Support:
    passed: int
    judged: int
    # If all pass, the run that mended the last of them; else the oldest unbroken pass.
    since: RunHeader | None
    perhaps_earlier: bool

    @property
    def level(self) -> str:
        if not self.judged:
            return "untested"
        return "none" if not self.passed else "all" if self.passed == self.judged else "some"


@dataclass
class Operator:
    """Only `own` cases speak against an operator: in the others, another may be at fault."""

    name: str
    own: list[CaseId] = field(default_factory=list)
    combined: list[CaseId] = field(default_factory=list)
    models: list[CaseId] = field(default_factory=list)


def operators_in(all_series: Sequence[Series]) -> list[Operator]:
    operators: dict[str, Operator] = {}
    for case in sorted({case for series in all_series for case in series.standing}):
        tracks = (series.tracks[case] for series in all_series[::-1] if case in series.standing)
        names = next((track.operators for track in tracks if track.operators), ())
        tested = set(names) - {"Constant"} or set(names)
        for name in names:
            operator = operators.setdefault(name, Operator(name))
            if not case.startswith(_OPERATOR_SUITE):
                operator.models.append(case)
            else:
                (operator.own if tested == {name} else operator.combined).append(case)
    return sorted(operators.values(), key=lambda op: ("::" in op.name, op.name.lower(), op.name))


def support(cases: Sequence[CaseId], series: Series) -> Support:
    judged, starts, mended = 0, [], []
    for result in (series.standing[case].result for case in cases if case in series.standing):
        is_unrun = (result.status, result.stage) == (Status.PASSED, Stage.COMPILE)
        if is_unrun and not series.latest.header.compile_only:
            continue
        judged += result.is_verdict and not result.reference_suspect
        if result.status is Status.PASSED:
            track = series.tracks[result.case]
            starts.append(track.passing_since or 0)
            mended += starts[-1:] if track.has_failed else []
    since = max(mended) if mended and len(starts) == judged else min(starts, default=None)
    return Support(
        passed=len(starts),
        judged=judged,
        since=None if since is None else series.runs[since].header,
        perhaps_earlier=since not in mended,
    )
