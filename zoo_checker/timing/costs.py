"""Finds the dispatches or the passes that account for a longer time."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import median

from zoo_checker.results import Cost, Difference
from zoo_checker.toolchain.latency import SECONDS_IN

# Seconds by name.
Parts = Mapping[str, float]

DISPATCH_TIMES = "--print_device_statistics"
PASS_TIMES = ("--mlir-timing", "--mlir-timing-display=list")
_DISPATCH = re.compile(r"^ *(?:host_execute|dispatch) (\S+) +count=\d+ total=([\d.]+) (\w+)", re.M)
# One more dispatch renumbers all the later ones, so they are known by what they do.
_NUMBERING = re.compile(r".*dispatch_\d+_")
# With threads there are two columns, and the first is the processor's time.
_PASS = re.compile(r"^ *([\d.]+) \( *[\d.]+%\)(?: +[\d.]+ \( *[\d.]+%\))? +(.+)$", re.MULTILINE)
# Their time is that of the passes inside them.
_HOLDS_OTHERS = re.compile(
    r"Pipeline|^(?:root|Rest|Total)$|^(?:Translate|Configure)\w*Executable"
    r"|^SerializeAll|LowerExecutable|^FixedPointIterator"
)
_MOST_NAMED = 5
# A part is named if it has this share of the increase, and has itself grown by this ratio.
_LEAST_SHARE, _LEAST_GROWTH = 0.1, 1.03


def dispatch_seconds(output: str) -> Parts:
    found: dict[str, float] = defaultdict(float)
    for name, number, unit in _DISPATCH.findall(output):
        found[_NUMBERING.sub("", name)] += float(number) * SECONDS_IN.get(unit, 0)
    return found


def pass_seconds(output: str) -> Parts:
    found: dict[str, float] = defaultdict(float)
    for number, name in _PASS.findall(output):
        if not _HOLDS_OTHERS.search(name):
            # Releases differ in whether a pass's name ends so.
            found[name.strip().removesuffix("Pass")] += float(number)
    return found


def grown_parts(profiles: Sequence[tuple[Parts, Parts]], whole: Difference) -> tuple[Cost, ...]:
    """Names a part only if it took longer in every profile of the new side than in any of the base.

    A profile has wall times, which a busy machine stretches. So only its shares count, of the time
    that the pairs have measured.
    """
    if not (whole.base and whole.new and all(sum(p.values()) for pair in profiles for p in pair)):
        return ()
    bases = [_scaled(base, whole.base) for base, _ in profiles]
    news = [_scaled(new, whole.new) for _, new in profiles]
    least, costs = _LEAST_SHARE * (whole.new - whole.base), []
    for name in news[0]:
        before, after = ([one.get(name, 0) for one in side] for side in (bases, news))
        base, new = median(before), median(after)
        if min(after) > max(before) and new >= max(base + least, base * _LEAST_GROWTH):
            costs.append(Cost(name, float(f"{base:.3g}"), float(f"{new:.3g}")))
    return tuple(sorted(costs, key=lambda cost: cost.base - cost.new)[:_MOST_NAMED])


def _scaled(parts: Parts, total: float) -> Parts:
    factor = total / sum(parts.values())
    return {name: seconds * factor for name, seconds in parts.items()}
