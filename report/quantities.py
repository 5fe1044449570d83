"""Figures as people read them."""

from report.analysis.steps import Step

_SCALES = {
    "s": ((3600, "h"), (60, "min"), (1, "s"), (1e-3, "ms"), (1e-6, "µs")),
    "B": ((1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "B")),
}


def quantity(value: float, unit: str) -> str:
    if unit == "%":
        return f"{_short(100 * value)}%"
    scales = _SCALES[unit]
    scale, name = next((fitting for fitting in scales if value >= fitting[0]), scales[-1])
    return f"{_short(value / scale)} {name}"


def step_words(step: Step) -> tuple[str, str, str]:
    """Before, after, and their ratio."""
    before, after = (quantity(value, step.figure.unit) for value in (step.before, step.after))
    return before, after, f"{_short(step.after / step.before)}×" if step.before else "was exact"


def _short(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
