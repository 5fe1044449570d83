"""The times and peaks between two standings that history could not judge. Pure."""

from collections import Counter
from dataclasses import dataclass, field

from report.analysis.figures import FIGURES, Figure, samples_in
from report.analysis.standing import Standing
from report.analysis.steps import Doubt, Step, judge_by_history, measured_since
from zoo_checker.results import Status


@dataclass(frozen=True)
class Doubts:
    # How many cases.
    counts: Counter[tuple[Figure, Doubt]] = field(default_factory=Counter)
    # Those whose two values are as far apart as a step's, the largest ratio first.
    large: list[tuple[Step, Doubt]] = field(default_factory=list)


def doubts_between(before: Standing, after: Standing) -> Doubts:
    found = Doubts()
    for case, old, new in measured_since(before, after):
        if not (old.recent and old.result.status is new.result.status is Status.PASSED):
            continue
        first, second = samples_in(old.recent)[-1], samples_in(new.recent)[-1]
        for figure in (figure for figure in FIGURES if figure.is_noisy):
            if isinstance(doubt := judge_by_history(case, old, new, figure), Doubt):
                found.counts[figure, doubt] += 1
                step = Step(case, figure, first.value_of(figure), second.value_of(figure))
                if figure.are_apart(step.before, step.after):
                    found.large.append((step, doubt))
    found.large.sort(key=lambda pair: pair[0].importance)
    return found
