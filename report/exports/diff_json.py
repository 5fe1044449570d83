"""A diff as JSON: lists of case ids."""

import msgspec

from report.analysis.changes import Kind
from report.analysis.diff import Diff
from report.analysis.setups import setup_change
from report.analysis.steps import Step
from report.history.comparison import Comparison
from zoo_checker.results import RunHeader


def encode_diff(comparison: Comparison) -> bytes:
    suspects = [result.case for result in comparison.run.results if result.reference_suspect]
    document = diff_document(comparison.diff, comparison.baseline, comparison.run)
    doubts = comparison.doubts
    unconfirmed = [_step_document(step) | {"why": doubt} for step, doubt in doubts.large]
    counts = [
        {"figure": figure.key, "why": doubt, "cases": cases}
        for (figure, doubt), cases in doubts.counts.most_common()
    ]
    more = {"reference_suspect": suspects, "unconfirmed": unconfirmed, "unjudged_figures": counts}
    return encode_json(document | more)


def _step_document(step: Step) -> dict[str, object]:
    values = {"before": step.before, "after": step.after}
    paired = {"paired_with": step.paired.build} if step.paired else {}
    return {"case": step.case, "figure": step.figure.key, **values, **paired}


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
        "steps": list(map(_step_document, diff.steps)),
        "entered": diff.entered,
        "dropped": diff.dropped,
    }


def encode_json(document: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"
