"""From pairs of measurements to a ratio, its confidence interval, and what that shows. Pure.

The interval is a confidence sequence for the mean of the logarithms of the ratios: it holds at
every number of pairs at once, so one may look after each pair and stop once it is narrow enough.
"""

from collections.abc import Sequence
from math import exp, inf, log, sqrt
from statistics import fmean, geometric_mean, pstdev

from zoo_checker.results import Difference, Effect, Method
from zoo_checker.results.differences import RESOLUTION

# The chance that any interval of one comparison misses its true ratio.
RISK = 0.01
# A change is called one from the first ratio on, once the interval clears the second. Builds that
# do the same work can differ by less, through the layout of their code alone.
_LEAST_CHANGE, _LEAST_BOUND = 1.01, 1.005
# Of the mixture over effects. A small one suits effects of several deviations, found in few pairs.
_PRIOR_PRECISION = 0.05
# A large change need only be known to this share of itself.
_SHARE_OF_A_CHANGE = 0.25


def estimate(pairs: Sequence[tuple[float, float]], risk: float, method: Method) -> Difference:
    """`pairs` are base and new. `risk` is this interval's share of RISK."""
    logs = [log(new / base) for base, new in pairs]
    middle, radius = fmean(logs), _radius(logs, risk)
    low, ratio, high = middle - radius, middle, middle + radius
    change = Effect.UNSURE
    if abs(ratio) >= log(_LEAST_CHANGE) and abs(ratio) - radius > log(_LEAST_BOUND):
        change = Effect.WORSE if ratio > 0 else Effect.BETTER
    elif abs(ratio) + radius < log(RESOLUTION):
        change = Effect.NONE
    # Wider than this, an interval says nothing.
    is_bounded = radius < log(100)
    return Difference(
        base=_rounded(geometric_mean(base for base, _ in pairs)),
        new=_rounded(geometric_mean(new for _, new in pairs)),
        ratio=_rounded(exp(ratio)),
        low=_rounded(exp(low)) if is_bounded else None,
        high=_rounded(exp(high)) if is_bounded else None,
        change=change,
        method=method,
        pairs=len(pairs),
    )


def is_settled(found: Difference) -> bool:
    """Whether more pairs would add nothing worth their time."""
    if found.change is Effect.UNSURE or not (found.ratio and found.high):
        return False
    wanted = max(log(RESOLUTION), _SHARE_OF_A_CHANGE * abs(log(found.ratio)))
    return log(found.high / found.ratio) <= wanted


def _radius(values: Sequence[float], risk: float) -> float:
    """Inverts the t-test's likelihood ratio under a normal mixture, which is a martingale."""
    weight = len(values) + _PRIOR_PRECISION
    share = (risk**2 * _PRIOR_PRECISION / weight) ** (1 / len(values))
    room = share * weight - _PRIOR_PRECISION
    return pstdev(values) * sqrt((1 - share) * weight / room) if room > 0 else inf


def _rounded(value: float) -> float:
    return float(f"{value:.5g}")
