"""Records the shards of a run as one run."""

from collections.abc import Sequence
from pathlib import Path

from report.errors import ReportError
from report.exports.terminal import Repeating
from report.history import merging
from report.history.comparison import beside_its_build, find_run
from report.history.formats import read_with_texts
from zoo_app.observer import NOBODY, Observer
from zoo_app.options import OutputOptions
from zoo_app.outputs import make_outputs
from zoo_app.recording import CheckReport, Recorder
from zoo_checker.results import TextId


def merge(
    files: Sequence[Path], options: OutputOptions, observer: Observer = NOBODY
) -> CheckReport:
    """Merges the shards' --json files. One that cannot be read is among the problems."""
    recorder, shards = Recorder(make_outputs(options), observer), {}
    for path in files:
        with recorder.noting_trouble():
            shards[path] = read_with_texts(path)
    if not shards:
        raise ReportError(f"there is no shard to merge: {recorder.troubles[0]}")
    history = recorder.history
    texts = {name: text for shard in shards.values() for name, text in shard.texts.items()}

    def read_text(name: TextId) -> str:
        return texts[name] if name in texts else history.text(name) or ""

    recorded = history.files() if recorder.outputs.record else []
    headers = [stored.header for stored in recorded]
    run = merging.merge(shards, headers, {path.stem for path in history.pruned()})
    if successor := merging.successor_of(run, headers):
        observer.note(f"Run {successor} has taken the place of this merge, and is judged instead.")
        run = find_run(history, successor, run.config.name)
    elif any(header.id == run.id for header in headers):
        # It may hold verdicts of earlier tries that have been pruned since.
        run = find_run(history, run.id, run.config.name)
    else:
        superseded = history.load([one for one in recorded if one.header.id in run.supersedes])
        run = merging.with_earlier_verdicts(run, superseded)
        run = beside_its_build(history, run) if recorder.outputs.record else run
    with observer.deferring_interrupts() as deferred:
        recorder.keep(run, read_text)
    recorder.judge(run, Repeating(read_text))
    return recorder.finish(next(iter(deferred), None))
