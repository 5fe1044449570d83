"""Words for blockers and the forecast, which the site and the terminal share."""

from collections.abc import Iterator

from report.analysis.forecast import Forecast, Gain
from report.wording import counted
from zoo_checker.results import Blocker, Blockers

_NODES_NAMED = 3


def blockers_sentence(found: Blockers) -> str:
    checked = found.distinct - found.unchecked
    among = f"{checked:,} of its " if found.unchecked else "its "
    nodes = among + counted(found.distinct, "distinct node")
    if not found.distinct:
        return f"Only its first failure is known: {found.limit}."
    if found.alone:
        said = f"{counted(len(found.alone), 'blocker')} among {nodes}."
    elif checked:
        said = f"Each of {nodes} works alone, and the model does not."
    else:
        said = f"None of its {counted(found.distinct, 'distinct node')} could be checked alone."
    return " ".join([said, *_caveats(found)])


def _caveats(found: Blockers) -> Iterator[str]:
    if found.alone and found.together:
        yield "None of them is the model's own failure, which needs several nodes."
    if found.unchecked:
        yield "More may hide in the unchecked ones."
    if found.limit:
        yield f"{found.limit[0].upper()}{found.limit[1:]}."


def blocker_place(blocker: Blocker) -> str:
    """Such as "3 Conv nodes: a, b, c"."""
    names = [*blocker.nodes[:_NODES_NAMED], *(["..."] if blocker.count > _NODES_NAMED else [])]
    if blocker.dispatch:
        origin = f", from {', '.join(names)}" if names else ""
        return f"the dispatch {blocker.dispatch}{origin}; `reduce` cuts it out"
    if not names:
        return "its place is not known; `reduce` searches for it"
    return f"{counted(blocker.count, f'{blocker.operator} node')}: {', '.join(names)}"


def forecast_sentence(forecast: Forecast) -> str:
    said = "The counts are a forecast: a fix may uncover another failure."
    if forecast.searched == forecast.failing:
        return said
    return (
        f"{said} Blockers were searched for in {forecast.searched:,} of "
        f"{counted(forecast.failing, 'failing case')}. For the others, only the first failure "
        "and the operators that never compile are counted."
    )


def gain_words(gain: Gain) -> str:
    return f"would free {len(gain.freed):,} of the {counted(gain.blocked, 'case')} blocked"
