"""Data for the pages that work in the browser. As scripts, since `file://` forbids fetching."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC
from typing import Any

import msgspec

from report.analysis.changes import Kind, gist, outline
from report.analysis.setups import setup_words
from report.analysis.standing import Regression
from report.history.index import fingerprint
from report.quantities import step_title, step_words
from report.site.urls import case_url, repository_url, run_url, slug
from report.views.series import Move, RunView, Series
from report.wording import FORMULA_START, MEANINGS, build_name, outcome, severity
from zoo_checker.results import CaseId, Result


def as_script(name: str, data: object) -> Iterator[bytes]:
    # JSON.parse of a string is much faster than the same data as a literal.
    text = json.dumps(msgspec.json.encode(data, enc_hook=list).decode())
    yield f"(window.zooData ??= {{}}).{name} = JSON.parse({text});\n".encode()


def series_row(
    series: Series, run_rows: list[dict[str, Any]], *, is_stale: bool = False
) -> dict[str, Any]:
    return {
        "stale": is_stale,
        "name": series.name,
        "slug": slug(series.name),
        "compileOnly": series.latest.header.compile_only,
        "repository": repository_url(series.latest.header.toolchain),
        "runs": run_rows,
    }


def run_row(run: RunView) -> dict[str, Any]:
    """Enough to label it and link to it."""
    return {
        "id": run.header.id,
        "url": run_url(run.header),
        "build": build_name(run.header.toolchain),
        "version": run.header.toolchain.version,
        "commit": run.header.toolchain.commit,
        "date": f"{run.header.order[0]:%Y-%m-%d}",
        "complete": run.header.complete,
        "ran": f"{run.header.started.astimezone(UTC):%Y-%m-%d %H:%M}",
        "identity": _build_key(run),
        "cases": run.counts.total(),
        "leftOut": run.left_out,
        "open": run.open_earlier + len(_regressions_of(run)),
        "broken": run.broken,
    }


def _regressions_of(run: RunView) -> dict[CaseId, Regression]:
    entries = (run.diff.open.get(change.case) for change in run.diff.of_kind(Kind.REGRESSED))
    return {e.result.case: e.regression for e in entries if e and e.regression}


def _build_key(run: RunView) -> str:
    return fingerprint(run.header.toolchain.identity)[:10]


def case_table(all_series: Sequence[Series], cases: Sequence[CaseId]) -> dict[str, Any]:
    results = _ResultTable()
    return {
        "rows": [row for case in cases if (row := _case_row(case, all_series, results))],
        "results": results.rows,
        "formulaStart": FORMULA_START,
    }


def _case_row(case: CaseId, all_series: Sequence[Series], results: "_ResultTable") -> object:
    cells: list[list[Any] | None] = []
    operators: tuple[str, ...] = ()
    for series in all_series:
        brief, entry = series.briefs.get(case), series.standing.get(case)
        # A case that was never judged has no standing, yet its error must be findable.
        shown = entry.result if entry else brief.latest if brief else None
        if brief and shown:
            unjudged = series.unjudged.get(case) or _unjudged_earlier(series, case)
            regressed = entry and entry.regressed
            still_open = (regressed.result.signature or 1) if regressed else 0
            cells.append([results.number(shown), brief.strip, still_open, unjudged or 0])
            operators = brief.operators or operators
        else:
            cells.append(None)
    return [case, case_url(case), operators, cells] if any(cells) else None


def _unjudged_earlier(series: Series, case: CaseId) -> str | None:
    """For a case that the newest build has not tried."""
    latest, entry = series.briefs[case].latest, series.standing.get(case)
    is_judged = entry and entry.result.is_verdict and not series.is_from_older_build(entry)
    if is_judged or not (latest and latest.is_unjudged):
        return None
    return Kind.FLAKY if latest.flaky else Kind.UNCHECKED


class Replay:
    """For each run of a series, only how it moved the standing. Compare replays them up to any run.

    Cases, results and setups are numbered as they come, so a later run changes no earlier one.
    """

    def __init__(self) -> None:
        self._runs: list[bytes] = []
        self._cases: dict[CaseId, int] = {}
        self._setups: dict[tuple[str, ...], int] = {}
        self._results = _ResultTable()

    def add(self, run: RunView) -> None:
        unjudged = (c for c in run.diff.changes if c.kind in (Kind.UNCHECKED, Kind.FLAKY))
        in_build = run.unjudged
        row = {
            "moves": [self._moved(case, run.moves[case]) for case in sorted(run.moves)],
            "unjudged": [self._pair(change.case, change.after) for change in unjudged],
            "unjudgedInBuild": None
            if in_build is None
            else [self._pair(case, in_build[case]) for case in sorted(in_build)],
            "steps": [
                [self._number(step.case), step_title(step), *step_words(step), step.worse]
                for step in run.diff.steps
            ],
            "lastGood": [
                [self._number(case), regression.last_good.id]
                for case, regression in _regressions_of(run).items()
            ],
            "id": run.header.id,
            "build": _build_key(run),
            "setup": self._setups.setdefault(tuple(setup_words(run.header)), len(self._setups)),
        }
        self._runs.append(msgspec.json.encode(row))

    def data(self) -> dict[str, object]:
        return {
            "cases": [[case, case_url(case)] for case in self._cases],
            "setups": list(self._setups),
            "results": self._results.rows,
            "runs": list(map(msgspec.Raw, self._runs)),
        }

    def _number(self, case: CaseId) -> int:
        return self._cases.setdefault(case, len(self._cases))

    def _pair(self, case: CaseId, result: Result | None) -> list[object]:
        return [self._number(case), self._results.number(result)]

    def _moved(self, case: CaseId, move: Move | None) -> list[object]:
        if move is None:
            return [self._number(case)]
        number = self._results.number
        row = [*self._pair(case, move.result), number(move.verdict), move.digest, move.model_digest]
        others = [[number(verdict), *rest] for verdict, *rest in move.alternatives]
        return [*row, others] if others else row


def replay_data(replays: Iterable[Replay]) -> dict[str, Any]:
    return {"meanings": MEANINGS, "series": [replay.data() for replay in replays]}


class _ResultTable:
    """Numbers results, so that alike ones are written once."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[object, ...], int] = {}
        self.rows: list[dict[str, object]] = []

    def number(self, result: Result | None) -> int | None:
        if result is None:
            return None
        number = self._numbers.setdefault(gist(outline(result)), len(self.rows))
        if number == len(self.rows):
            row = {
                "status": result.status,
                "stage": result.stage,
                "cause": result.cause,
                "signal": result.signal,
                "signature": result.signature,
                "unrun": result.is_unrun or None,
                "flaky": result.flaky or None,
                "suspect": result.reference_suspect or None,
                "expected": result.fails_as_expected or None,
                "rules": result.rules,
                "corrected": result.corrected or None,
                "timeout": result.timeout,
                "memoryLimit": result.memory_limit,
                "words": outcome(result),
                "severity": severity(result),
            }
            self.rows.append({key: value for key, value in row.items() if value is not None})
        return number


# Released names. The site itself keeps its rows from one rendering to the next.
def run_index(all_series: Sequence[Series]) -> list[dict[str, Any]]:
    return [series_row(series, list(map(run_row, series.runs))) for series in all_series]


def standings(all_series: Sequence[Series], cases: Sequence[CaseId]) -> dict[str, Any]:
    replays = [Replay() for _ in all_series]
    for replay, series in zip(replays, all_series, strict=True):
        for run in series.runs:
            replay.add(run)
    return replay_data(replays)
