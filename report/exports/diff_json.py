"""A diff as JSON: lists of case ids."""

import msgspec

from report.analysis.changes import Kind
from report.analysis.setups import setup_change
from report.history.comparison import Comparison


def encode_diff(comparison: Comparison) -> bytes:
    diff, baseline = comparison.diff, comparison.baseline
    document = {
        "from": baseline.id if baseline else None,
        "to": comparison.run.id,
        "compile_only": comparison.run.compile_only,
        "setup_change": setup_change(baseline, comparison.run) if baseline else None,
        **{kind.value: [change.case for change in diff.of_kind(kind)] for kind in Kind},
        "worse": [change.case for change in diff.changes if change.worse],
        "broken": [result.case for result in diff.broken],
        "reference_suspect": [r.case for r in comparison.run.results if r.reference_suspect],
        "open": list(diff.open),
        "steps": [
            {"case": s.case, "figure": s.figure.key, "before": s.before, "after": s.after}
            for s in diff.steps
        ],
        "entered": diff.entered,
        "dropped": diff.dropped,
    }
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"
