"""A diff as JSON: lists of case ids."""

import msgspec

from report.analysis.changes import Kind
from report.analysis.diff import Diff
from report.analysis.setups import setup_change
from report.history.comparison import Comparison
from zoo_checker.results import RunHeader


def encode_diff(comparison: Comparison) -> bytes:
    suspects = [result.case for result in comparison.run.results if result.reference_suspect]
    document = diff_document(comparison.diff, comparison.baseline, comparison.run)
    return encode_json(document | {"reference_suspect": suspects})


def diff_document(diff: Diff, baseline: RunHeader | None, run: RunHeader) -> dict[str, object]:
    return {
        "from": baseline.id if baseline else None,
        "to": run.id,
        "compile_only": run.compile_only,
        "setup_change": setup_change(baseline, run) if baseline else None,
        **{kind.value: [change.case for change in diff.of_kind(kind)] for kind in Kind},
        "worse": [change.case for change in diff.changes if change.worse],
        "broken": [result.case for result in diff.broken],
        "open": list(diff.open),
        "steps": [
            {"case": s.case, "figure": s.figure.key, "before": s.before, "after": s.after}
            for s in diff.steps
        ],
        "entered": diff.entered,
        "dropped": diff.dropped,
    }


def encode_json(document: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"
