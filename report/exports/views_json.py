"""The overview, a case, the causes and the runs as JSON. Each gives one configuration's part."""

from collections import Counter

from report.exports.diff_json import diff_document
from report.views.case_page import CaseSection
from report.views.causes import RootCause, forecast_of, root_causes
from report.views.overview import Overview
from report.views.series import Series
from report.wording import build_name, outcome, target_name
from zoo_checker.results import RunHeader

Document = dict[str, object]


def status_document(overview: Overview) -> Document:
    series, latest = overview.series, overview.series.latest.header
    return {
        "name": series.name,
        "target": target_name(latest),
        "build": build_name(latest.toolchain),
        "sentence": overview.sentence,
        "counts": vars(series.latest.standing) | dict(Counter(series.unjudged.values())),
        "notices": overview.notices,
        "stale": overview.is_stale,
        "complete": not series.is_incomplete,
        **diff_document(series.news, series.baseline, latest),
    }


def case_document(section: CaseSection) -> Document:
    regression = section.regression
    return {
        "name": section.series.name,
        "outcome": outcome(section.result),
        "result": section.result,
        "run": _run(section.run),
        "later": section.later,
        "last_good": regression and _run(regression.last_good),
        "first_bad": regression and _run(regression.first_bad),
        "cautions": section.cautions,
        "layers": section.layers,
        "blockers": section.blockers,
        "triage": section.triage,
        "log": section.log,
        "repeat": section.repeat,
        "reproduce": section.reproduce,
        "commands": section.script,
        "timeline": [
            {
                "outcome": outcome(stretch.result) if stretch.result else "removed",
                "signature": stretch.result and stretch.result.signature,
                "first": _run(first),
                "last": _run(last),
                "runs": stretch.runs,
                "remark": remark,
            }
            for stretch, first, last, remark in section.timeline
        ],
    }


def causes_document(series: Series) -> Document:
    present, gone = (list(map(_cause, causes)) for causes in root_causes(series))
    return {"name": series.name, "causes": present, "gone": gone, "forecast": forecast_of(series)}


def runs_document(series: Series) -> Document:
    runs = [
        {
            **_run(run.header),
            "complete": run.header.complete,
            "left_out": run.left_out,
            "counts": run.own,
            "standing": run.standing,
            **run.moved,
        }
        for run in reversed(series.runs)
    ]
    return {"name": series.name, "runs": runs}


def _cause(cause: RootCause) -> Document:
    return {
        "signature": cause.example.signature,
        "outcome": outcome(cause.example),
        "issue": cause.example.issue,
        "cases": cause.blocked,
        "regressed": sorted(cause.regressed),
        "first_seen": _run(cause.first_seen),
        "last_seen": _run(cause.last_seen),
    }


def _run(run: RunHeader) -> Document:
    return {"id": run.id, "started": run.started, "toolchain": run.toolchain}
