"""Finds in history the source and the flags of a case that triage is asked about by name alone."""

import logging
import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

from report.history.store import History, StoredRun
from report.repeating import installable, source_arguments
from report.wording import build_name
from zoo_app.ask import cases_called
from zoo_app.options import CaseOptions
from zoo_app.parsing import make_options, parse_flags
from zoo_checker.errors import SetupError
from zoo_checker.results import COMPILE_ONLY, CaseId, Result, Run, Toolchain

logger = logging.getLogger(__name__)

Options = TypeVar("Options", bound=CaseOptions)

# With one of these the user has chosen another configuration than any recorded one.
_OWN_TARGET = {"compile_args", "run_args", "device"}


@dataclass(frozen=True)
class _Sighting:
    case: CaseId
    run: StoredRun
    has_regressed: bool
    fails: bool


def as_recorded(
    typed: str, options: Options, *, takes_iree: bool = True
) -> tuple[str, Options, Toolchain | None]:
    """Returns the case's id, the options with what history adds, and the recorded IREE.

    History is not asked if the options name a source or a configuration.
    """
    if options.sources or options.config or options.zoo:
        return typed, options, None
    name = options.settings.get("name")
    found = _sighting(History(options.history), typed, name)
    if found is None:
        return typed, options, None
    run = found.run.read()
    merged = _as_in_run(run, source_arguments(run).get(found.case, ()), options, takes_iree)
    return found.case, merged, None if options.iree else run.toolchain


def recorded_failures(options: Options) -> Iterator[tuple[list[Result], Options, Toolchain | None]]:
    """Yields the failures that stand in one series, in groups that share their flags."""
    history = History(options.history)
    if not history.series():
        raise SetupError(f"{history.folder} holds no runs; name a case, or give -s")
    chosen = history.chosen_series(options.settings.get("name"))
    name, *others = sorted(chosen, key=len)
    if others:
        logger.info("This is %s. --name chooses %s", name, " or ".join(others))
    failures = defaultdict(list)
    for entry in history.standing(chosen[name]).values():
        if entry.result.is_failure and entry.verdict_run and entry.verdict_run.target:
            failures[entry.verdict_run.id].append(entry.result)
    for run in history.load([stored for stored in chosen[name] if stored.header.id in failures]):
        arguments, groups = source_arguments(run), defaultdict(list)
        for result in failures[run.id]:
            groups[arguments.get(result.case, ())].append(result)
        for words, results in groups.items():
            merged = _as_in_run(run, words, options, takes_iree=True)
            yield results, merged, None if options.iree else run.toolchain


def _as_in_run(run: Run, words: tuple[str, ...], options: Options, takes_iree: bool) -> Options:
    """`words` name the source of the case."""
    has_own_target = _OWN_TARGET.intersection(options.settings)
    words += () if has_own_target else run.arguments
    if "--iree" in words and (options.iree or not takes_iree):
        words = words[: words.index("--iree")] + words[words.index("--iree") + 2 :]
    logger.info(
        "Without -s or --config, as in run %s of %s: %s", run.id, run.config.name, shlex.join(words)
    )
    try:
        recorded = make_options(CaseOptions, parse_flags(CaseOptions, words))
    except ValueError as error:
        raise SetupError(f"cannot use the flags of run {run.id}: {error}; give -s") from error
    # The name chose the series, and the recorded flags lead to the same one.
    own = {key: value for key, value in options.settings.items() if key != "name" or has_own_target}
    return replace(
        options,
        sources=recorded.sources,
        config=recorded.config,
        zoo=recorded.zoo,
        mirrors=options.mirrors or recorded.mirrors,
        iree=options.iree or recorded.iree,
        settings=recorded.settings | own,
    )


def warn_of_another_build(recorded: Toolchain | None, used: Toolchain) -> None:
    if recorded and recorded.identity != used.identity:
        logger.warning(
            "History has its verdict from %s, and this is %s. For that one, add --iree %s",
            *map(build_name, (recorded, used)),
            installable(recorded) or "DIR",
        )


def _sighting(history: History, typed: str, name: str | None) -> _Sighting | None:
    """Takes a regression before a failure, and either before a pass; then the simplest series."""
    sightings = []
    for series, runs in history.series().items():
        if name not in (None, series, series.removesuffix(COMPILE_ONLY)):
            continue
        standing, by_id = history.standing(runs), {stored.header.id: stored for stored in runs}
        for case in cases_called(typed, standing):
            state = standing[case].regressed or standing[case]
            if state.verdict and state.verdict_run and state.verdict_run.target:
                run = by_id[state.verdict_run.id]
                sightings.append(
                    _Sighting(case, run, bool(state.regression), state.verdict.is_failure)
                )
    if len(cases := sorted({one.case for one in sightings})) > 1:
        raise SetupError(f"{typed!r} stands for {len(cases)} cases ({', '.join(cases)}); name one")
    sightings.sort(key=lambda s: (not s.has_regressed, not s.fails, len(s.run.header.config.name)))
    if others := [one.run.header.config.name for one in sightings[1:]]:
        logger.info("It is also in %s, which --name chooses", ", ".join(others))
    return next(iter(sightings), None)
