"""Data for the pages that work in the browser. As scripts, since `file://` forbids fetching."""

import json
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import UTC
from functools import partial
from itertools import islice
from typing import Any

import msgspec

from report.analysis.changes import Kind, gist, outline
from report.analysis.setups import setup_words
from report.quantities import step_title, step_words
from report.site.urls import case_url, repository_url, run_url, slug
from report.views.series import Move, RunView, Series
from report.wording import FORMULA_START, MEANINGS, build_name, outcome, severity
from zoo_checker.results import CaseId, Result

_PIECES_AT_ONCE = 1000


def as_script(name: str, data: object) -> Iterator[bytes]:
    # JSON.parse of a string is much faster than the same data as a literal.
    yield b'(window.zooData ??= {}).%b = JSON.parse("' % name.encode()
    pieces = _json_pieces(data)
    while batch := list(islice(pieces, _PIECES_AT_ONCE)):
        yield json.dumps(b"".join(batch).decode())[1:-1].encode()
    yield b'");\n'


def _json_pieces(data: object) -> Iterator[bytes]:
    """An iterator is an array whose rows are made only now, since there may be one a case."""
    if isinstance(data, dict):
        yield b"{"
        for position, (key, value) in enumerate(data.items()):
            yield b"%b%b:" % (b"," if position else b"", msgspec.json.encode(key))
            yield from _json_pieces(value)
        yield b"}"
    elif isinstance(data, Iterator):
        yield b"["
        for position, row in enumerate(data):
            if isinstance(row, list):
                yield (b"," if position else b"") + msgspec.json.encode(row)
            else:
                yield b"," if position else b""
                yield from _json_pieces(row)
        yield b"]"
    else:
        yield msgspec.json.encode(data)


def run_index(all_series: Sequence[Series]) -> list[dict[str, Any]]:
    """Enough of each run to label it and link to it."""
    builds: dict[object, int] = {}
    return [
        {
            "name": series.name,
            "slug": slug(series.name),
            "compileOnly": series.latest.header.compile_only,
            "repository": repository_url(series.latest.header.toolchain),
            "runs": [
                {
                    "id": run.header.id,
                    "url": run_url(run.header),
                    "build": build_name(run.header.toolchain),
                    "version": run.header.toolchain.version,
                    "commit": run.header.toolchain.commit,
                    "date": f"{run.header.order[0]:%Y-%m-%d}",
                    "complete": run.header.complete,
                    "ran": f"{run.header.started.astimezone(UTC):%Y-%m-%d %H:%M}",
                    "identity": builds.setdefault(run.header.toolchain.identity, len(builds)),
                    "cases": run.counts.total(),
                    "leftOut": run.left_out,
                }
                for run in series.runs
            ],
        }
        for series in all_series
    ]


def case_table(all_series: Sequence[Series], cases: Sequence[CaseId]) -> dict[str, Any]:
    results = _ResultTable()
    return {
        "rows": filter(None, (_case_row(case, all_series, results) for case in cases)),
        "results": results.rows,
        "formulaStart": FORMULA_START,
    }


def _case_row(case: CaseId, all_series: Sequence[Series], results: "_ResultTable") -> object:
    cells: list[list[Any] | None] = []
    operators: tuple[str, ...] = ()
    for series in all_series:
        track, entry = series.tracks.get(case), series.standing.get(case)
        # A case that was never judged has no standing, yet its error must be findable.
        shown = entry.result if entry else track.latest if track else None
        if track and shown:
            unjudged = series.unjudged.get(case)
            regressed = entry and entry.regressed
            still_open = (regressed.result.signature or 1) if regressed else 0
            cells.append([results.number(shown), track.strip, still_open, unjudged or 0])
            operators = track.operators or operators
        else:
            cells.append(None)
    return [case, case_url(case), operators, cells] if any(cells) else None


def standings(all_series: Sequence[Series], cases: Sequence[CaseId]) -> dict[str, Any]:
    """For each run, only how it moved the standing; the page replays these up to any run.

    `cases` are sorted.
    """
    results, number_of = _ResultTable(), partial(bisect_left, cases)
    headers = (run.header for series in all_series for run in series.runs)
    builds: dict[object, int] = {}
    setups = list(dict.fromkeys(tuple(setup_words(header)) for header in headers))

    def moved(case: CaseId, move: Move | None) -> list[object]:
        if move is None:
            return [number_of(case)]
        row = [number_of(case), *map(results.number, (move.result, move.verdict)), move.digest]
        others = [[results.number(verdict), *rest] for verdict, *rest in move.alternatives]
        return [*row, move.model_digest, *([others] if others else [])]

    def replay(run: RunView) -> dict[str, object]:
        return {
            "moves": (moved(case, run.moves[case]) for case in sorted(run.moves)),
            "unjudged": (
                [number_of(change.case), results.number(change.after)]
                for change in run.diff.changes
                if change.kind in (Kind.UNCHECKED, Kind.FLAKY)
            ),
            "unjudgedInBuild": None
            if run.unjudged is None
            else [[number_of(c), results.number(r)] for c, r in sorted(run.unjudged.items())],
            "steps": [
                [number_of(step.case), step_title(step), *step_words(step), step.worse]
                for step in run.diff.steps
            ],
            "id": run.header.id,
            "build": builds.setdefault(run.header.toolchain.identity, len(builds)),
            "setup": setups.index(tuple(setup_words(run.header))),
        }

    return {
        "cases": ([case, case_url(case)] for case in cases),
        "setups": setups,
        "meanings": MEANINGS,
        "series": (map(replay, series.runs) for series in all_series),
        "results": results.rows,
    }


class _ResultTable:
    """Numbers results, so that alike ones are written once: after all that refers to them."""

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
                "rules": result.rules,
                "corrected": result.corrected or None,
                "timeout": result.timeout,
                "memoryLimit": result.memory_limit,
                "words": outcome(result),
                "severity": severity(result),
            }
            self.rows.append({key: value for key, value in row.items() if value is not None})
        return number
