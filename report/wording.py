"""The words for results and runs, so that the terminal and the site say the same."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from report.analysis.counts import Counts
from report.analysis.setups import setup_change
from zoo_checker.results import (
    Cause,
    Expectation,
    Mismatch,
    Reference,
    Result,
    Rounding,
    RunHeader,
    SecondOpinion,
    Stage,
    Status,
    Toolchain,
    Verified,
    ZooFile,
)

if TYPE_CHECKING:
    from report.analysis.entries import Regression

COMPILED_NOT_RUN = "compiled, not run"
SUSPECT = "suspect reference"
# Where a spreadsheet would see a formula. Some split at ; or a tab, whatever the quotes say.
# The pattern is for both Python and JavaScript.
FORMULA_START = r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@])"""
MEANINGS = {
    "changed": "still failing, but differently",
    "suite-changed": "not checked alike, so IREE is not judged",
    "flaky": "attempts differed",
    "unchecked": "not IREE's fault; earlier verdicts stand",
    "new": "no earlier verdict, or back in its source",
    "removed": "gone from their source",
    "skipped": "newly skipped; their verdicts are hidden",
    "unskipped": "skipped no longer, with their old verdicts",
}
_STOPPED_SHORT = {
    Stage.IMPORT: "imported, not compiled",
    Stage.COMPILE: COMPILED_NOT_RUN,
    Stage.RUN: "ran, not verified",
}
_REFERENCES = {
    Reference.ONNXRUNTIME: "onnxruntime",
    Reference.PYTORCH: "PyTorch",
    Reference.LITERT: "LiteRT",
}
_NAMES_SHOWN = 3
_ZOO_FILES = {
    ZooFile.ARCHIVE: "from the zoo's archive",
    ZooFile.MODEL: "from the zoo's bare model, as no archive of it was to be had",
}
_SECOND_OPINIONS = {
    SecondOpinion.REFERENCE: "agrees with the stored outputs",
    SecondOpinion.IREE: "agrees with IREE, so the stored outputs are suspect",
    SecondOpinion.NEITHER: "agrees with neither IREE nor the stored outputs",
}
# Wrong answers and crashes before polite refusals.
_SEVERITY = (Cause.MISMATCH, Cause.CRASH, Cause.MEMORY, Cause.TIMEOUT, Cause.DIAGNOSTIC)
_CAUSE_WORDS = {Cause.MISMATCH: "wrong answer", Cause.MEMORY: "out of memory"}


def severity(result: Result) -> int:
    """Sorts the worst first."""
    is_irees = result.cause and not result.reference_suspect
    return _SEVERITY.index(result.cause) if is_irees else len(_SEVERITY)


def cause_rank(example: Result, cases: int) -> tuple[bool, int, int]:
    """Sorts first the cause that blocks most, and last those that may not be IREE's."""
    return example.reference_suspect, -cases, severity(example)


def outcome(result: Result | None) -> str:
    if result is None:
        return "absent"
    if result.flaky:
        return "flaky"
    if result.status is Status.FAILED:
        words = _failure_words(result.stage, result.cause)
        words = SUSPECT if result.reference_suspect else words
        words = f"{words} ({result.signal})" if result.signal else words
        return f"{words}, as expected" if result.fails_as_expected else words
    if result.status is not Status.PASSED:
        return f"{result.status} ({result.reason})" if result.reason else str(result.status)
    if result.stage in _STOPPED_SHORT:
        return _STOPPED_SHORT[result.stage]
    if result.verified is Verified.SHAPES:
        return "passed, by shape and type only"
    who = _REFERENCES.get(result.reference) if result.reference else None
    words = f"passed against {who}" if who else "passed"
    return f"{words}, within rounding" if result.within_rounding else words


def outcome_and(result: Result | None, detail: str | None) -> str:
    """The outcome, then a signature or message. A suspect reference is named only once."""
    words = outcome(result)
    return f"{words}: {detail.removeprefix(f'{SUSPECT}: ')}" if detail else words


def basis_words(result: Result) -> list[str]:
    """What a verdict rests on: the zoo's file, generated inputs, and the figures of rounding."""
    facts = [_ZOO_FILES[result.zoo_file]] if result.zoo_file else []
    if result.input_shapes and result.reference:
        shapes = "; then ".join(map(_shapes_words, result.input_shapes))
        facts.append(f"on generated inputs, against {_REFERENCES[result.reference]}: {shapes}")
    return facts + (_rounding_words(result.rounding) if result.rounding else [])


def _shapes_words(shapes: dict[str, tuple[int, ...]]) -> str:
    """Inputs of one shape go together, since a decoder has dozens."""
    names = defaultdict(list)
    for name, shape in shapes.items():
        names["×".join(map(str, shape)) or "scalar"].append(name)
    listed = []
    for sizes, alike in names.items():
        few = alike if len(alike) <= _NAMES_SHOWN else [f"{alike[0]} and {len(alike) - 1} more"]
        listed.append(f"{', '.join(few)} {sizes}")
    return ", ".join(listed) or "none"


def _rounding_words(rounding: Rounding) -> list[str]:
    facts = [
        f"the relative error is {_figure(rounding.error)}, and rounding moves the reference by "
        f"{_figure(rounding.noise)}; in the worst element {_figure(rounding.max_error)} and "
        f"{_figure(rounding.max_noise)}"
    ]
    if rounding.pieces:
        error = _figure(rounding.piece_error)
        found = (
            f"the first wrong one is off by {error}"
            if rounding.wrong_piece
            else f"each is within {error}"
        )
        facts.append(
            f"judged in {counted(rounding.pieces, 'piece')}, from IREE's own values: {found}"
        )
    return facts


def _figure(value: float | None) -> str:
    return "not finite" if value is None else f"{value:.3g}"


def _failure_words(stage: str | None, cause: Cause | None) -> str:
    if cause is None:
        return f"{stage} failure" if stage else Status.FAILED.value
    words = _CAUSE_WORDS.get(cause, cause.value)
    return words if cause is Cause.MISMATCH else f"{stage} {words}"


def expectation_words(expected: Expectation) -> str:
    if expected.status is Status.PASSED:
        return "expected to pass"
    why = ", ".join(filter(None, (expected.reason, expected.issue)))
    failure = _failure_words(" or ".join(expected.stages), expected.cause)
    return f"expected: {failure} ({why})" if why else f"expected: {failure}"


def second_opinion_words(result: Result) -> str | None:
    """Where it could not run, a note says why."""
    if result.second_opinion not in _SECOND_OPINIONS or result.second_opinion is None:
        return None
    who = _REFERENCES.get(result.second_opinion_by or Reference.ONNXRUNTIME)
    return f"{who} {_SECOND_OPINIONS[result.second_opinion]}"


def attempts_words(result: Result) -> str:
    return ", then ".join(" ".join([outcome(one), *one.notes]) for one in result.attempts)


class MismatchFigures(NamedTuple):
    extent: str
    remedy: str


def mismatch_figures(mismatch: Mismatch) -> MismatchFigures:
    """For a mismatch of values."""
    # A mismatch must never read as 100%.
    share = min(99.99, round(100 * (mismatch.matching_share or 0), 2))
    floats = {"--atol": mismatch.passing_atol, "--rtol": mismatch.passing_rtol}
    needed = [" or ".join(f"{flag} {value:g}" for flag, value in floats.items() if value)]
    if mismatch.passing_int_tolerance:
        needed.append(f"--int-tolerance {mismatch.passing_int_tolerance}")
    flags = ", with ".join(filter(None, needed))
    return MismatchFigures(
        f"{share:g}% of elements match; largest absolute error {_figure(mismatch.max_abs_error)}, "
        f"relative {_figure(mismatch.max_rel_error)}",
        f"would pass with {flags}" if flags else "no tolerance would pass",
    )


def count_parts(counts: Counts, run: RunHeader | None = None) -> list[tuple[str, str]]:
    """Returns the fields that are worth showing, each with words such as "3 passed".

    With `run`, its series' passes and failures are shown even if there are none.
    """
    always = ("compiled" if run.compile_only else "passed", "failed") if run else ()
    return [
        (name, f"{count:,} {COMPILED_NOT_RUN if name == 'compiled' else name}")
        for name, count in vars(counts).items()
        if count or name in always
    ]


def count_words(counts: Counts, run: RunHeader | None = None) -> str:
    return "; ".join(words for _, words in count_parts(counts, run))


def no_causes(standing: Counts) -> str:
    return "Nothing fails." if standing.passed or standing.compiled else "No case has a verdict."


def summary_line(results: Iterable[Result]) -> str:
    counts = Counter(result.status for result in results)
    line = (
        f"Total:{counts.total()} Skipped:{counts[Status.SKIPPED]} "
        f"Passed:{counts[Status.PASSED]} Failed:{counts[Status.FAILED]}"
    )
    return f"{line} Errors:{counts[Status.ERROR]}" if counts[Status.ERROR] else line


def build_name(toolchain: Toolchain) -> str:
    name = f"{toolchain.project} {toolchain.build or toolchain.version}"
    commit = (toolchain.commit or "")[:10]
    return f"{name} ({commit})" if commit not in name else name


def unconfirmed_words(count: int) -> str:
    return (
        f"Not confirmed: {counted(count, 'regression')} failed only once, at a time when no "
        "earlier pass was known. The next check will tell."
    )


def range_words(
    regression: "Regression | None", baseline: RunHeader | None, latest: RunHeader | None = None
) -> list[str]:
    """Says where the builds to search, or their flags, are not those of the two runs compared."""
    if regression is None:
        return []
    good, words = regression.last_good.toolchain, []
    if baseline and good.identity != baseline.toolchain.identity:
        words.append(f"last passed with {build_name(good)}")
    has_moved_on = latest and setup_change(regression.first_bad, latest)
    if not baseline or baseline.id != regression.last_good.id or has_moved_on:
        words += filter(None, [besides_iree(regression.last_good, regression.first_bad)])
    if regression.changed_between and (first := regression.first_failure):
        before, after = (build_name(run.toolchain) for run in regression.changed_between)
        words.append(
            f"at first: {first.signature}; the present failure came from {before} to {after}"
        )
    return words


def besides_iree(before: RunHeader, after: RunHeader) -> str | None:
    """Says why the compiler's commits may not explain a difference between the two runs."""
    change = setup_change(before, after)
    if before.toolchain.identity == after.toolchain.identity:
        return f"{change}. IREE is the same build." if change else "IREE is the same build."
    return change and f"{change}. IREE is not all that changed."


def baseline_name(baseline: RunHeader, latest: RunHeader) -> str:
    old, new = baseline.toolchain, latest.toolchain
    if old.identity == new.identity:
        return "the previous run of this build"
    if old.version != new.version:
        return f"{old.project} {old.version}"
    # Not "yesterday", which a page would still say next week.
    return f"the build of {old.date:%Y-%m-%d}" if old.date else "the previous build"


def target_name(run: RunHeader) -> str:
    if run.target is None:
        return COMPILED_NOT_RUN if run.compile_only else run.config.name
    chip = " in place of ".join(filter(None, (run.target.chip, run.target.device_chip)))
    backend = f"{run.target.backend} ({chip})" if chip else run.target.backend
    return (
        f"{backend} on {run.target.device}"
        if run.target.device
        else f"{backend}: {COMPILED_NOT_RUN}"
    )


def counted(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def printable(line: str) -> str:
    """Names and messages come from others' files, and must not steer a terminal or a parser."""
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)


def excerpt(log: str, head: int, tail: int) -> str:
    left_out = len(log) - head - tail
    if left_out <= 0:
        return log
    return f"{log[:head]}\n[{left_out:,} characters more in the whole log]\n{log[-tail:]}"
