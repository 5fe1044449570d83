"""Does IREE support this operator, on which target, and since when?"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from report.site.series import Series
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
    used: dict[CaseId, tuple[str, ...]] = {}
    for series in all_series:
        for case in series.standing:
            used[case] = series.tracks[case].operators or used.get(case, ())
    operators: dict[str, Operator] = {}
    for case, names in sorted(used.items()):
        tested = set(names) - {"Constant"} or set(names)
        for name in names:
            operator = operators.setdefault(name, Operator(name))
            if not case.startswith(_OPERATOR_SUITE):
                operator.models.append(case)
            else:
                (operator.own if tested == {name} else operator.combined).append(case)
    return sorted(operators.values(), key=lambda op: ("::" in op.name, op.name.lower(), op.name))


def support(cases: Sequence[CaseId], series: Series) -> Support:
    results = [series.standing[case].result for case in cases if case in series.standing]
    if not series.latest.header.compile_only:
        results = [r for r in results if (r.status, r.stage) != (Status.PASSED, Stage.COMPILE)]
    judged = sum(result.is_verdict and not result.reference_suspect for result in results)
    passing = [series.tracks[r.case] for r in results if r.status is Status.PASSED]
    starts = [track.passing_since or 0 for track in passing]
    mended = [start for start, track in zip(starts, passing, strict=True) if track.has_failed]
    since = max(mended) if mended and len(passing) == judged else min(starts, default=None)
    return Support(
        passed=len(passing),
        judged=judged,
        since=None if since is None else series.runs[since].header,
        perhaps_earlier=since not in mended,
    )
