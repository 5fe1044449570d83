"""Records the shards of a run as one run."""

from collections.abc import Sequence
from pathlib import Path

from report.errors import ReportError
from report.exports.terminal import Repeating
from report.history import merging
from report.history.formats import read_with_texts
from zoo_app.observer import NOBODY, Observer
from zoo_app.options import OutputOptions
from zoo_app.outputs import make_outputs
from zoo_app.recording import CheckReport, Recorder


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
    texts = {name: text for shard in shards.values() for name, text in shard.texts.items()}
    recorded = recorder.history.files() if recorder.outputs.record else []
    run = merging.merge(shards, (stored.header for stored in recorded))
    with observer.deferring_interrupts() as deferred:
        recorder.keep(run, texts.__getitem__)
    recorder.judge(run, Repeating(texts.__getitem__))
    return recorder.finish(next(iter(deferred), None))
