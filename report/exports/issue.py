"""A failure as the text of an issue, ready to paste."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from report.analysis.forms import Forms
from report.analysis.standing import Standing
from report.exports.tables import escaped, fence_around, literal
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
_MOST_LINES_SHOWN, _MOST_BYTES_SHOWN = 200, 30_000


@dataclass(frozen=True, kw_only=True)
class Form:
    """A file of the reproducer that fails alike."""

    file: str
    # Such as "the dispatch main_dispatch_3".
    what: str
    command: Sequence[str]
    size: int
    # None if it is too long to show.
    text: str | None
    # None if that is the case's own.
    log: str | None = None

    @staticmethod
    def of(file: Path, what: str, command: Sequence[str], log: str | None = None) -> "Form":
        size = file.stat().st_size
        is_short = size <= _MOST_BYTES_SHOWN and file.suffix == ".mlir"
        text = file.read_text(encoding="utf-8", errors="replace") if is_short else None
        text = text if text and text.count("\n") <= _MOST_LINES_SHOWN else None
        return Form(file=file.name, what=what, command=command, size=size, text=text, log=log)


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
    # The smallest first.
    forms: Sequence[Form] = ()
    # The operators that are known to be at fault.
    culprits: Sequence[str] = ()

    def text(self) -> str:
        return "\n\n".join(self._paragraphs()) + "\n"

    def _paragraphs(self) -> Iterator[str]:
        result = self.result
        yield f"# {literal(self._title())}"
        yield f"{literal(result.case)}: {outcome(result)}."
        yield from self._smallest_form()
        scope = Forms(self.standing).words(result)
        facts = [*self.remarks, scope, second_opinion_words(result), *result.notes]
        facts += basis_words(result)
        if result.is_failure and (entry := self.standing.get(result.case)):
            facts += range_words(entry.open_regression, None)
        if result.mismatch and result.mismatch.worst:
            facts += mismatch_figures(result.mismatch)
        facts += [f"tracked in {result.issue}"] if result.issue else []
        if any(facts):
            yield from ["## What is known"] if self.forms else []
            yield "\n".join(f"- {escaped(fact)}" for fact in facts if fact)
        if result.status is Status.FAILED:
            log = (self.forms[0].log if self.forms else None) or self.log
            lines = (line[:_LOG_LINE] for line in log.splitlines() if line[:2] != "$ ")
            yield "## What happens"
            yield _fenced(excerpt("\n".join(lines), _LOG_HEAD, _LOG_TAIL))
        yield "## Steps to reproduce"
        yield "In the attached folder, `sh run.sh` does this, and exits with 1 if it fails:"
        yield _fenced("\n".join(map(shlex.join, self.commands)), "sh")
        yield "## Versions"
        yield _fenced(self.versions)
        yield self._good_and_bad()
        yield from self._other_cases()

    def _title(self) -> str:
        result, culprits = self.result, ", ".join(dict.fromkeys(self.culprits))
        # A model's whole list of operators says nothing.
        title, among, _ = (result.signature or outcome(result)).partition(", among ")
        is_named = any(name.rpartition(":")[2] in title for name in self.culprits)
        says_no_more = is_named or (result.mismatch and not among)
        return title if says_no_more or not culprits else f"{title} (from {culprits})"

    def _smallest_form(self) -> Iterator[str]:
        for position, form in enumerate(self.forms):
            yield from [] if position else ["## Smallest form"]
            also = " also" if position else ""
            yield f"`{form.file}`, {escaped(form.what)},{also} fails with:"
            yield _fenced(shlex.join(form.command), "sh")
            yield from [_fenced(form.text, "mlir")] if form.text and not position else []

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
