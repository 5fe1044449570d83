"""Where results go, and what each file that was asked for holds."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from report.analysis.figures import Concern
from report.analysis.gate import FailOn
from report.errors import ReportError
from report.exports import tables
from report.exports.judged import Judged
from report.exports.junit import encode_junit
from report.exports.markdown import encode_markdown
from report.files import Content
from report.history.formats import ReadText, encode_run
from report.site.destination import check_destination
from zoo_app.options import CONCERNS, ControlOptions, FileOptions, OutputOptions
from zoo_checker.config.declaring import options_of
from zoo_checker.results import COMPILE_ONLY, Run, Status

_TABLES = {
    "status_table": tables.status_table,
    "time_table": tables.time_table,
    "summary_table": tables.summary_table,
}


@dataclass(frozen=True, kw_only=True)
class Outputs:
    history: Path
    site: Path
    alias: str | None = None
    record: bool = True
    # Now or, for a shard, when it is merged.
    joins_history: bool = True
    # Stages may have been left out or their files edited, so history is no yardstick.
    by_hand: bool = False
    fail_on: FailOn | None = None
    also_fail_on: Sequence[Concern] = ()
    # By the name of the flag that asked.
    files: dict[str, Path] = field(default_factory=dict)
    several_runs: bool = False
    site_url: str | None = None

    def refuse_hopeless(self) -> None:
        """Raises ReportError for an output that cannot be written, before a night is spent."""
        for folder in (self.history, self.site) if self.record else ():
            require_writable(folder)
        require_writable_files(self.files.values())
        if self.record:
            check_destination(self.site, self.alias)

    def files_of_one(self, run: Run, read_text: ReadText) -> Iterator[tuple[Path, Content]]:
        if "json" in self.files:
            yield self._own_path("json", run), encode_run(run, read_text)
        for kind, status in (("passed_list", Status.PASSED), ("failed_list", Status.FAILED)):
            if kind in self.files:
                yield self._own_path(kind, run), tables.names_with(status, run)

    def files_of_all(self, runs: Sequence[Judged]) -> Iterator[tuple[Path, bytes]]:
        for kind, encode in (("junit", encode_junit), ("markdown", encode_markdown)):
            if kind in self.files:
                yield self.files[kind], encode(runs)
        for kind, table_of in _TABLES.items():
            if path := self.files.get(kind):
                as_text = tables.as_csv if path.suffix.lower() == ".csv" else tables.as_markdown
                yield path, as_text(table_of([judged.run for judged in runs])).encode()

    def _own_path(self, kind: str, run: Run) -> Path:
        path = self.files[kind]
        if not self.several_runs or (path.exists() and not path.is_file()):
            return path
        return path.with_stem(f"{path.stem}.{run.config.name.removesuffix(COMPILE_ONLY)}")


def make_outputs(
    options: OutputOptions, control: ControlOptions | None = None, *, several_runs: bool = False
) -> Outputs:
    control, rule = control or ControlOptions(), options.failing_rule
    return Outputs(
        history=options.history,
        site=options.site,
        alias=options.alias,
        site_url=options.site_url,
        record=not (options.no_record or control.shard or control.keeps_artifacts),
        joins_history=not options.no_record,
        by_hand=control.keeps_artifacts,
        fail_on=FailOn(rule) if rule else None,
        also_fail_on=[Concern(what) for what in options.fail_on if what in CONCERNS],
        files={key: path for key in options_of(FileOptions) if (path := getattr(options, key))},
        several_runs=several_runs,
    )


def require_writable_files(paths: Collection[Path]) -> None:
    for folder in (path.parent for path in paths if not path.exists()):
        require_writable(folder)
    regular = [path.resolve() for path in paths if path.is_file() or not path.exists()]
    if twice := next((path for path in regular if regular.count(path) > 1), None):
        raise ReportError(f"two outputs would both be written to {twice}")


def require_writable(folder: Path) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise ReportError(f"cannot write in {folder}: {existing} is not a writable folder")
