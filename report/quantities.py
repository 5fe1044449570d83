"""Figures as people read them."""

from report.analysis.figures import FIGURES, Concern
from report.analysis.steps import Step
from zoo_checker.results import LATENCY, Cost, Difference, Method, Result

_SCALES = {
    "s": ((3600, "h"), (60, "min"), (1, "s"), (1e-3, "ms"), (1e-6, "µs")),
    "B": ((1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "B")),
}


def quantity(value: float, unit: str) -> str:
    if unit == "%":
        return f"{_short(100 * value)}%"
    if not unit:
        return f"{value:,.0f}"
    scales = _SCALES[unit]
    scale, name = next((fitting for fitting in scales if value >= fitting[0]), scales[-1])
    return f"{_short(value / scale)} {name}"


def both_values(before: float, after: float, unit: str) -> tuple[str, str]:
    """Gives bytes in full where rounding would hide that they differ."""
    words = quantity(before, unit), quantity(after, unit)
    is_hidden = unit == "B" and before != after and words[0] == words[1]
    return (f"{before:,.0f} B", f"{after:,.0f} B") if is_hidden else words


def ratio_words(ratio: float) -> str:
    return f"{ratio:.3f}×" if 0.9 < ratio < 1.1 else f"{_short(ratio)}×"


def interval_words(found: Difference) -> str:
    if found.low is None or found.high is None or found.method in (Method.EXACT, Method.EQUAL):
        return ""
    return f"{ratio_words(found.low)[:-1]} to {ratio_words(found.high)[:-1]}"


def cost_words(cost: Cost) -> str:
    before = quantity(cost.base, "s") if cost.base else "absent"
    return f"{cost.name} {before} -> {quantity(cost.new, 's')}"


def step_title(step: Step) -> str:
    if step.paired is None:
        return step.figure.title
    build, commit = step.paired.identity
    return f"{step.figure.title} (paired with {build}{f', {commit[:10]}' if commit else ''})"


def measured_words(result: Result) -> str:
    values = ((figure, getattr(result, figure.key)) for figure in FIGURES)
    return ", ".join(
        f"{figure.title} {quantity(value, figure.unit)}"
        for figure, value in sorted(values, key=lambda pair: pair[0].key != LATENCY)
        if value is not None and figure.concern is Concern.PERFORMANCE
    )


def step_words(step: Step) -> tuple[str, str, str]:
    """Before, after, and their ratio."""
    from_nothing = "was exact" if step.figure.unit == "%" else "was 0"
    ratio = ratio_words(step.after / step.before) if step.before else from_nothing
    return *both_values(step.before, step.after, step.figure.unit), ratio


def _short(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
