"""The typed options of each use. A field's declaration also makes its flag.

This module loads nothing heavy, since --help needs it.
"""

from dataclasses import dataclass, field
from pathlib import Path

from zoo_checker.config import values
from zoo_checker.config.declaring import option
from zoo_checker.config.options import RunOptions, SelectionOptions, SourceOptions, ToolchainOptions
from zoo_checker.config.settings import Layer
from zoo_checker.config.value_types import (
    DURATION,
    FOLDER,
    LINK,
    OUTPUT_FILE,
    SWITCH,
    TEXT,
    Choice,
    Count,
    Quantity,
    Several,
    Text,
    Words,
)

RULES = ("regression", "change", "open", "failure", "never")
CONCERNS = ("performance", "accuracy")
FIGURE_KEYS = (
    *("latency_seconds", "compile_cpu_seconds", "compile_peak_memory", "module_bytes"),
    *("dispatches", "executables", "transient_memory", "device_peak_memory", "tolerance_used"),
)


@dataclass(frozen=True, kw_only=True)
class WorkOptions:
    workdir: Path | None = option(
        "-w --workdir", FOLDER, "Work folder. Default: the user's cache folder."
    )


@dataclass(frozen=True, kw_only=True)
class HistoryOptions:
    history: Path = option("-q --historydir", FOLDER, "History folder.", default=Path("history"))


@dataclass(frozen=True, kw_only=True)
class SiteOptions:
    site: Path = option("-r --reportdir", FOLDER, "Site folder.", default=Path("public"))
    alias: str | None = option(
        "-H --Html",
        Text(values.page_name),
        "Also write the site's first page as NAME (default modelzoo.html).",
        metavar="[NAME]",
        bare="modelzoo.html",
    )
    site_url: str | None = option(
        "--site-url", LINK, "Where the site is published, for the feed and badges.", metavar="URL"
    )


@dataclass(frozen=True, kw_only=True)
class AskOptions(HistoryOptions):
    name: str | None = option("--name", TEXT, "Only this configuration.", metavar="NAME")
    json: Path | None = option("--json", OUTPUT_FILE, "Also write the answer there, uncut.")


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """Files that say what a run found."""

    json: Path | None = option("--json", OUTPUT_FILE, "Also write the run there, with its logs.")
    junit: Path | None = option("--junit", OUTPUT_FILE, "Write JUnit XML.")
    markdown: Path | None = option(
        "--markdown", OUTPUT_FILE, "Write a summary for a job or a pull request."
    )
    status_table: Path | None = option(
        "--status-table",
        OUTPUT_FILE,
        "Write each case's result; as CSV if FILE ends in .csv, else Markdown.",
    )
    time_table: Path | None = option(
        "--time-table", OUTPUT_FILE, "Likewise each case's time by stage."
    )
    summary_table: Path | None = option("--summary-table", OUTPUT_FILE, "Likewise the counts.")
    passed_list: Path | None = option(
        "--passed-list", OUTPUT_FILE, "Write the passed cases' names, for --tests-file."
    )
    failed_list: Path | None = option("--failed-list", OUTPUT_FILE, "Likewise the failed ones.")


@dataclass(frozen=True, kw_only=True)
class GateOptions:
    fail_on: tuple[str, ...] = option(
        "--fail-on",
        Several(Choice(*RULES, *CONCERNS)),
        "What makes the exit status 1: regression (the default), failure (the default with "
        "-m), change, open or never. Repeat it to add performance or accuracy.",
        metavar="WHAT",
    )

    @property
    def failing_rule(self) -> str | None:
        return next((what for what in self.fail_on[::-1] if what in RULES), None)


@dataclass(frozen=True, kw_only=True)
class OutputOptions(GateOptions, SiteOptions, HistoryOptions, FileOptions):
    """Where results go, and which of them make the exit status 1."""

    no_record: bool = option(
        "--no-record", SWITCH, "Compare with history, but leave it and the site be."
    )


@dataclass(frozen=True, kw_only=True)
class CaseOptions(HistoryOptions, WorkOptions, ToolchainOptions, SourceOptions):
    """What every use needs to find a case and check it."""

    # Those of `Settings` that were given, by key. They override the configuration's.
    settings: Layer = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class ControlOptions:
    """How far a check goes, and what it does besides."""

    rerun: str | None = option(
        "--rerun",
        Choice("failed", "regressed"),
        "Only the cases that did so in the configuration's last run.",
    )
    shard: tuple[int, int] | None = option(
        "--shard", Text(values.shard), "One part of the selection, for merge.", metavar="I/N"
    )
    scheduler: str | None = option(
        "--scheduler", TEXT, "Check on this Dask cluster.", metavar="ADDRESS"
    )
    max_time: float | None = option(
        "--max-time", DURATION, "Stop in good order, as in 5h30m.", metavar="TIME"
    )
    resume: bool = option("--resume", SWITCH, "Finish a run that was cut short.")
    update_expectations: bool = option(
        "--update-expectations", SWITCH, "Make the configuration expect these results."
    )
    keep_artifacts: bool = option(
        "--keep-artifacts", SWITCH, "Keep each case's MLIR, module and tensors."
    )
    until: str | None = option(
        "--until", Choice("import", "compile", "run", "verify"), "Stop after this stage, and keep."
    )
    first: str | None = option(
        "--from", Choice("import", "compile", "run"), "Go on from the files that were kept."
    )
    reproducers: Path | None = option(
        "--reproducers", FOLDER, "Write one there for each alarm.", metavar="DIR"
    )
    triage: float | None = option(
        "--triage",
        DURATION,
        "Spend up to TIME on bisecting and reducing one case of each new cause.",
        metavar="TIME",
    )
    blockers: float | None = option(
        "--blockers",
        DURATION,
        "Spend up to TIME on finding every blocker of the failing models.",
        metavar="TIME",
    )
    retime: float | None = option(
        "--retime",
        DURATION,
        "Spend up to TIME on timing cases in pairs with earlier builds.",
        metavar="TIME",
    )

    @property
    def keeps_artifacts(self) -> bool:
        return bool(self.keep_artifacts or self.first or self.until)


@dataclass(frozen=True, kw_only=True)
class CheckOptions(CaseOptions, OutputOptions, ControlOptions, RunOptions, SelectionOptions):
    # The command line that a bare --resume repeats. Without one, a run that is stopped is over.
    command: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class TriageOptions(CaseOptions):
    jobs: int | None = option(
        "-j --jobs",
        Count(1),
        "At most this many checks at once. Default: the cores, up to 4.",
        metavar="N",
    )


@dataclass(frozen=True, kw_only=True)
class ReproduceOptions(TriageOptions):
    output: Path | None = option(
        "-o --output", FOLDER, "Default: a folder in reproducers/.", metavar="DIR"
    )


@dataclass(frozen=True, kw_only=True)
class ReduceOptions(ReproduceOptions):
    past: bool = option("--past", SWITCH, "Reduce what the first failing node hides.")
    max_time: float | None = option(
        "--max-time --budget",
        DURATION,
        "Then settle for the best so far. Default: 30m, or less once a dispatch fails alike.",
        metavar="TIME",
    )
    good: str | None = option(
        "--good",
        Text(values.version_or_folder),
        "A version or a build of IREE that answers rightly, to find the first dispatch that "
        "differs. Default: from history.",
        metavar="IREE",
    )
    good_args: tuple[str, ...] = option(
        "--good-args", Words(), "Likewise compiler flags, in place of those of -c.", metavar="ARGS"
    )


@dataclass(frozen=True, kw_only=True)
class BlockersOptions(TriageOptions, SelectionOptions):
    max_time: float | None = option(
        "--max-time", DURATION, "Then report what is known so far.", metavar="TIME"
    )
    json: Path | None = option("--json", OUTPUT_FILE, "Also write the answer there, uncut.")


@dataclass(frozen=True, kw_only=True)
class CompareOptions(GateOptions, TriageOptions, SelectionOptions):
    base: str | None = option(
        "--base",
        Text(values.version_or_folder),
        "The version or build to compare with. Default: as for --iree.",
        metavar="IREE",
    )
    new: str | None = option(
        "--new", Text(values.version_or_folder), "The one to judge, likewise.", metavar="IREE"
    )
    base_args: tuple[str, ...] = option(
        "--base-args", Words(), "Compiler flags of the base, after those of -c.", metavar="ARGS"
    )
    new_args: tuple[str, ...] = option(
        "--new-args", Words(), "Likewise those of the new side.", metavar="ARGS"
    )
    timing: str | None = option(
        "--timing", Choice("all", "latency", "compile", "none"), "What to time. Default: all."
    )
    alternate: bool = option(
        "--alternate", SWITCH, "Time one side after the other, and never on a shared core."
    )
    max_time: float | None = option(
        "--max-time",
        DURATION,
        "For the whole comparison. Default: for each case 30 times its check, or 2 minutes.",
        metavar="TIME",
    )
    json: Path | None = option("--json", OUTPUT_FILE, "Also write the answer there, uncut.")
    markdown: Path | None = option("--markdown", OUTPUT_FILE, "Write it for a pull request.")
    html: Path | None = option("--html", OUTPUT_FILE, "Write it as one page, with a plot.")
    fail_on: tuple[str, ...] = option(
        "--fail-on",
        Several(Choice(*RULES, *CONCERNS)),
        "What makes the exit status 1: regression (the default), failure or never. "
        "Repeat it to add performance or accuracy.",
        metavar="WHAT",
    )


@dataclass(frozen=True, kw_only=True)
class BisectOptions(TriageOptions):
    good: str | None = option(
        "--good", TEXT, "One that passes. Default: from history.", metavar="VERSION"
    )
    bad: str | None = option(
        "--bad", TEXT, "One that fails. Default: from history.", metavar="VERSION"
    )
    nightlies: bool = option("--nightlies", SWITCH, "Search nightly builds too.")
    signature: str | None = option(
        "--signature", TEXT, "Step over failures whose signature lacks TEXT.", metavar="TEXT"
    )
    figure: str | None = option(
        "--figure",
        Choice(*FIGURE_KEYS),
        "Look for where this figure got worse, and not for a failure.",
    )
    ratio: float | None = option(
        "--ratio",
        Quantity(values.ratio),
        "A build is bad from this ratio to the good one on. Default: halfway to the bad one.",
        metavar="RATIO",
    )
