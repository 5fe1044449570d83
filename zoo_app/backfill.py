"""Checks under several releases of IREE, to have a history on the first day."""

from collections.abc import Sequence
from dataclasses import replace
from threading import Event

from report.analysis.gate import FailOn
from zoo_app.check import Check
from zoo_app.observer import NOBODY, Observer
from zoo_app.options import CheckOptions
from zoo_app.outputs import make_outputs
from zoo_app.recording import CheckReport, Recorder
from zoo_app.requesting import make_requests
from zoo_checker.errors import UsageError
from zoo_checker.toolchain.environments import Unavailable
from zoo_checker.toolchain.releases import as_release, tools_for


def backfill(
    versions: Sequence[str],
    options: CheckOptions,
    observer: Observer = NOBODY,
    stop: Event | None = None,
) -> CheckReport:
    """Records a run under each release. One that cannot be installed is among the problems."""
    releases = set(filter(None, map(as_release, versions)))
    if odd := next((text for text in versions if not as_release(text)), None):
        raise UsageError(f"{odd!r} is not a version of IREE such as 3.13.0")
    requests, each = make_requests(options), []
    recorder = Recorder(replace(make_outputs(options), fail_on=FailOn.NEVER), observer)
    for release in map(str, sorted(releases)):
        try:
            tools_for(release, requests[0].workdir)
            each += [replace(request, iree=release) for request in requests]
        except Unavailable as error:
            recorder.troubles.append(str(error))
    return Check(options, recorder, stop).run(each) if each else recorder.finish()
