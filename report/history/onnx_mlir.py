"""Brings in the history that onnx-mlir's RunONNXModelZoo.py keeps: a list, newest first."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from report.errors import ReportError
from report.history.store import History
from zoo_checker.results import FORMAT, Config, Reason, Result, Run, Source, Status, Toolchain

PROJECT = "onnx-mlir"


class _Models(msgspec.Struct):
    names: list[str] = msgspec.field(name="_models")
    entered: list[str] = []
    dropped: list[str] = []


class _Entry(msgspec.Struct, kw_only=True):
    message: str = msgspec.field(name="_mesg", default="")
    author: str = ""
    commit: str = ""
    date: str = ""
    passed: _Models
    failed: _Models
    skipped: _Models


def import_history(file: Path, history: History, series: str) -> tuple[int, int]:
    """How many runs were added, and how many the file has."""
    known = {stored.header.id: stored.header for stored in history.series().get(series, [])}
    if any(run.toolchain.project != PROJECT for run in known.values()):
        raise ReportError(f"{series} holds runs of IREE; choose another series with --name")
    # All are read before any is written, so that a bad entry leaves history as it was.
    runs = list(_runs(file, series, {name: run.started for name, run in known.items()}))
    pruned = history.pruned()
    new = [run for run in runs if run.id not in known and history.path_of(run) not in pruned]
    for run in new:
        history.append(run, read_text=str)
    return len(new), len(runs)


def _runs(file: Path, series: str, known: dict[str, datetime]) -> Iterator[Run]:
    try:
        entries = msgspec.json.decode(file.read_text(encoding="utf-8-sig"), type=list[_Entry])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ReportError(f"{file} is not a history of {PROJECT}: {error}") from error
    seen: Counter[bytes] = Counter()
    previous = datetime.fromtimestamp(0, UTC)
    for entry in reversed(entries):
        # By content, as the file drops its oldest entries and so renumbers the rest.
        content = msgspec.json.encode([series, entry])
        seen[content] += 1
        name = f"{PROJECT}-{hashlib.sha256(b'%b %d' % (content, seen[content])).hexdigest()[:12]}"
        date = _date(entry, file)
        # The file's order holds, though dates may be missing, equal or out of turn.
        previous = known.get(name) or max(date or previous, previous + timedelta(seconds=1))
        yield _run(entry, name, series, previous, dated=date is not None)


def _date(entry: _Entry, file: Path) -> datetime | None:
    try:
        date = datetime.fromisoformat(entry.date) if entry.date else None
    except ValueError as error:
        raise ReportError(f"{file}: the date {entry.date!r} is not in ISO 8601") from error
    return date and date.replace(tzinfo=date.tzinfo or UTC).astimezone(UTC)


def _run(entry: _Entry, name: str, series: str, started: datetime, *, dated: bool) -> Run:
    # A model that was asked for by name is listed as skipped too.
    statuses = {
        f"zoo/{model}": status
        for status, models in (
            (Status.SKIPPED, entry.skipped),
            (Status.PASSED, entry.passed),
            (Status.FAILED, entry.failed),
        )
        for model in models.names
    }
    results = tuple(
        Result(case=case, status=status, reason=Reason.LISTED if status is Status.SKIPPED else None)
        for case, status in sorted(statuses.items())
    )
    return Run(
        format=FORMAT,
        id=name,
        started=started,
        config=Config(name=series),
        toolchain=Toolchain(
            project=PROJECT,
            version=entry.commit[:10] or "unknown",
            commit=entry.commit or None,
            date=started if dated else None,
            author=entry.author or None,
            message=entry.message or None,
        ),
        sources=(Source(prefix="zoo", origin=PROJECT, listing=tuple(sorted(statuses))),),
        results=results,
    )
