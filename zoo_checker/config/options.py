"""The options that say which cases a run checks, with which IREE, and how many at once."""

from dataclasses import dataclass
from pathlib import Path

from zoo_checker.config import values
from zoo_checker.config.declaring import Scope, option
from zoo_checker.config.value_types import (
    FOLDER,
    INPUT_FILE,
    LINK,
    SWITCH,
    TEXT,
    Count,
    Several,
    Text,
)

_TEXTS = Several(TEXT)


@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    sources: tuple[str, ...] = option(
        "-s --source",
        _TEXTS,
        "zoo (the default), zoo-all, modern, ops, light, smoke, a file, a folder, a git URL or "
        "hf:OWNER/NAME.",
        scope=Scope.FILE,
        metavar="[PREFIX=]SOURCE",
    )
    config: tuple[str, ...] = option(
        "--config",
        _TEXTS,
        "A configuration file, or cpu, cpu-O3, rocm, cuda, vulkan or modern. "
        "Several make a matrix.",
        metavar="FILE",
    )
    zoo: str | None = option(
        "--zoo", TEXT, "Another zoo repository, or a checkout.", metavar="URL_OR_DIR"
    )
    mirrors: tuple[str, ...] = option(
        "--mirror",
        Several(LINK),
        "Download the zoo's files from here. Repeatable; tried in order.",
        scope=Scope.FILE,
        metavar="URL",
    )
    force_clean: bool = option("-f --force-clean", SWITCH, "Clone repositories afresh.")
    keep_models: bool = option("-k --keep-models", SWITCH, "Keep downloaded files.")


@dataclass(frozen=True, kw_only=True)
class SelectionOptions:
    models: tuple[str, ...] = option(
        "-m --model",
        _TEXTS,
        "Only these cases: a full id, its last part, or a glob. Repeatable.",
        metavar="NAMES",
    )
    tags: tuple[str, ...] = option(
        "--tag", _TEXTS, "Only Python cases with one of these.", metavar="TAG"
    )
    tests_files: tuple[Path, ...] = option(
        "--tests-file", Several(INPUT_FILE), "Only the cases listed there."
    )
    skip_files: tuple[Path, ...] = option(
        "--skip-file", Several(INPUT_FILE), "Skip the cases listed there."
    )
    override_exclusions: bool = option(
        "--override-exclusions", SWITCH, "Check deprecated, int8 and qdq models too."
    )
    rotate: int | None = option(
        "--rotate",
        Count(1),
        "Check the 1/N of the cases that has waited longest, and all open regressions.",
        scope=Scope.FILE,
        metavar="N",
    )


@dataclass(frozen=True, kw_only=True)
class ToolchainOptions:
    iree: str | None = option(
        "--iree",
        Text(values.version_or_folder),
        "A release of IREE such as 3.13.0, a build or virtual environment, or `recorded` for "
        "the newest build in history.",
        metavar="VERSION_OR_DIR",
    )
    iree_source: Path | None = option(
        "--iree-source", FOLDER, "IREE's checkout, for author and message.", metavar="DIR"
    )


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    jobs: int | None = option(
        "-j --jobs", Count(1), "Cases at once. Default: the cores.", metavar="N"
    )
    retries: int | None = option(
        "--retries",
        Count(0, 100),
        "How often a case runs again before it may raise an alarm. Default: 1.",
        scope=Scope.FILE,
        metavar="N",
    )
    benchmark: bool = option(
        "--benchmark",
        SWITCH,
        "Also measure each passing case's latency, on its own.",
        scope=Scope.FILE,
    )
