"""Decides how a TOML configuration's expected failures must change to match a run."""

import tomllib
from collections import Counter
from collections.abc import Sequence

from zoo_checker.config.configuration import PASSES, Configuration
from zoo_checker.config.patterns import ByName, is_glob, last_part
from zoo_checker.config.toml_edit import Entry, with_entries, with_top_line
from zoo_checker.config.toml_file import EXCEPTION_TO_A_GLOB, EXPECTED_FAILURES
from zoo_checker.results import CaseId, Expectation, Result, Status

# Starts the part of a reason that we wrote and may replace. The rest is somebody's own words.
_SEEN = "seen: "


def updated_toml(
    text: str, config: Configuration, outdated: Sequence[Result], listed: Sequence[CaseId]
) -> str:
    """`outdated` are the results that the file does not foretell; `listed`, all known cases."""
    names = config.expectations
    spent = _spent_names(names, outdated, listed)
    remaining = ByName({name: said for name, said in names.values.items() if name not in spent})
    namesakes = Counter(map(last_part, listed))

    changes: dict[str, Entry | None] = dict.fromkeys(spent)
    for result in outdated:
        case, short = result.case, last_part(result.case)
        if result.status is Status.FAILED:
            goes_by_short = short in spent and namesakes[short] == 1
            changes[short if goes_by_short else case] = _entry(result, config.expectation_for(case))
        elif [PASSES, *remaining.all_for(case)][-1] != PASSES:
            changes[case] = EXCEPTION_TO_A_GLOB
    text = with_entries(text, EXPECTED_FAILURES, changes)

    document = tomllib.loads(text)
    # The list was what made the file strict.
    stays_strict = document[EXPECTED_FAILURES] or "strict" in document
    return text if stays_strict else with_top_line(text, "strict = true")


def _spent_names(
    names: ByName[Expectation], outdated: Sequence[Result], listed: Sequence[CaseId]
) -> set[str]:
    """Those that are wrong for every case that they decide."""
    wrong = {result.case for result in outdated}
    deciding = {case: found[-1] for case in listed if (found := names.names_for(case))}
    needed = {name for case, name in deciding.items() if case not in wrong}
    # A glob without a source's prefix may also be for a source that is not being checked.
    needed |= {n for n in names.values if is_glob(n) and ("/" not in n or is_glob(n.split("/")[0]))}
    return set(deciding.values()) - needed


def _entry(result: Result, earlier: Expectation | None) -> Entry:
    entry = {"stage": str(result.stage), "cause": str(result.cause)}
    reason, issue = (earlier.reason, earlier.issue) if earlier else (None, None)
    own_words = (reason or "").partition(_SEEN)[0].rstrip("; ")
    entry["reason"] = "; ".join(filter(None, (own_words, f"{_SEEN}{result.signature}")))
    return entry | ({"issue": issue} if issue else {})
