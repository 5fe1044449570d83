"""Makes a configuration file expect the results of a run, for --update-expectations."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from report.errors import ReportError
from report.files import write_atomically
from report.wording import counted
from zoo_app.observer import NOBODY, Observer
from zoo_app.outputs import require_writable
from zoo_checker.config.configuration import Configuration
from zoo_checker.config.files import READY, outdated_by, parse_configuration, updated_text
from zoo_checker.errors import SetupError
from zoo_checker.results import CaseId, Result


def require_updatable(config: Configuration) -> None:
    assert config.path
    if config.path.resolve().parent == READY.resolve():
        raise SetupError(
            f"{config.given_as} is part of Zoo Runner; to update it, copy {config.path} to configs/"
        )
    require_writable(config.path.resolve().parent)


def update_expectations(
    config: Configuration,
    results: Sequence[Result],
    listed: Mapping[CaseId, Path],
    observer: Observer = NOBODY,
) -> Configuration:
    """Rewrites the file, and returns the configuration as it now is."""
    assert config.path
    try:
        text = updated_text(config.path, results, listed)
        updated = parse_configuration(text, config.path)
    except (SetupError, OSError) as error:
        raise ReportError(f"expectations were not updated: {error}") from error
    if left := outdated_by(updated, results):
        # As when two cases share the last part of their ids, which is all that IREE's files name.
        raise ReportError(f"{config.path} was not updated: it cannot single out {left[0].case}")
    if outdated := outdated_by(config, results):
        write_atomically(config.path.resolve(), text.encode(), durable=True, keep_mode=True)
    observer.note(f"{config.path}: {counted(len(outdated), 'expectation')} updated.")
    return updated
