"""A failure as the text of an issue, ready to paste."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from report.analysis.forms import Forms
from report.analysis.standing import Standing
from report.exports.tables import fence_around, literal
from report.history.turns import Turn
from report.links import commit_range_url
from report.wording import (
    basis_words,
    build_name,
    excerpt,
    mismatch_figures,
    outcome,
    printable,
    range_words,
    second_opinion_words,
)
from zoo_checker.results import Result, Status

_LOG_HEAD, _LOG_TAIL, _LOG_LINE = 5000, 1000, 400
_OTHER_CASES = 20
# A name in quotes, or a word without the punctuation after it.
_WORD = re.compile(r"'[^']*'|[^ ]*[^ .,:;]")
_HARMLESS = re.compile(r"[A-Za-z0-9(),;%' +-]*(\.(\d+[e\d+%-]*|sh))?|https?://[\w./#-]+")


@dataclass(frozen=True, kw_only=True)
class Issue:
    result: Result
    log: str
    commands: Sequence[Sequence[str]]
    versions: str
    # Of the series, as far as there is history.
    standing: Standing
    turn: Turn | None
    remarks: Sequence[str] = ()

    def text(self) -> str:
        return "\n\n".join(self._paragraphs()) + "\n"

    def _paragraphs(self) -> Iterator[str]:
        result = self.result
        yield f"# {literal(result.signature or outcome(result))}"
        yield f"{literal(result.case)}: {outcome(result)}."
        forms = Forms(self.standing)
        facts = [*self.remarks, forms.words(result), second_opinion_words(result), *result.notes]
        facts += basis_words(result)
        if result.is_failure and (entry := self.standing.get(result.case)):
            facts += range_words(entry.open_regression, None)
        if result.mismatch and result.mismatch.worst:
            facts += mismatch_figures(result.mismatch)
        facts += [f"tracked in {result.issue}"] if result.issue else []
        if any(facts):
            yield "\n".join(f"- {_escaped(fact)}" for fact in facts if fact)
        if result.status is Status.FAILED:
            lines = (line[:_LOG_LINE] for line in self.log.splitlines() if line[:2] != "$ ")
            yield "## What happens"
            yield _fenced(excerpt("\n".join(lines), _LOG_HEAD, _LOG_TAIL))
        yield "## Steps to reproduce"
        yield "In the attached folder, `sh run.sh` does this, and exits with 1 if it fails:"
        yield _fenced("\n".join(map(shlex.join, self.commands)), "sh")
        yield "## Versions"
        yield _fenced(self.versions)
        yield self._good_and_bad()
        yield from self._other_cases()

    def _good_and_bad(self) -> str:
        if self.turn is None:
            return "No earlier version is known to pass." if self.result.is_failure else ""
        good, bad = self.turn.good, self.turn.bad
        was_fixed = good.order > bad.order
        labels = ("First good", "Last bad") if was_fixed else ("Last good", "First bad")
        lines = [
            f"- {label}: {literal(build_name(run.toolchain))}"
            for label, run in zip(labels, (good, bad), strict=True)
        ]
        older, newer = (bad, good) if was_fixed else (good, bad)
        commits = commit_range_url(older.toolchain, newer.toolchain)
        return "\n".join([*lines, f"- Commits: {commits}"] if commits else lines)

    def _other_cases(self) -> Iterator[str]:
        signature = self.result.signature
        others = sorted(
            case
            for case, entry in self.standing.items()
            if signature and entry.result.signature == signature and case != self.result.case
        )
        if others:
            yield f"## Other cases with this signature ({len(others):,})"
            more = [f"and {len(others) - _OTHER_CASES:,} more"] if others[_OTHER_CASES:] else []
            yield "\n".join(f"- {name}" for name in [*map(literal, others[:_OTHER_CASES]), *more])


def _fenced(text: str, language: str = "") -> str:
    fence = fence_around(text, shortest=3)
    lines = (printable(line.expandtabs()) for line in text.strip("\n").splitlines())
    return "\n".join([fence + language, *lines, fence])


def _escaped(sentence: str) -> str:
    """Word by word, so that a sentence with a name in it still reads as one."""
    return _WORD.sub(lambda w: w[0] if _HARMLESS.fullmatch(w[0]) else literal(w[0]), sentence)
