"""The records of a run. Their JSON form is the history format (docs/history.md)."""

from zoo_checker.results.kinds import (
    UNFINISHED,
    Cause,
    Reason,
    Reference,
    SecondOpinion,
    Stage,
    Status,
    Verified,
)
from zoo_checker.results.names import CaseId, TextId, run_id, text_id, without_credentials
from zoo_checker.results.result import Expectation, Mismatch, Result, WrongElement
from zoo_checker.results.run import (
    COMPILE_ONLY,
    FORMAT,
    IREE,
    Config,
    Host,
    Run,
    RunHeader,
    Selection,
    Shard,
    Source,
    Target,
    Toolchain,
)
from zoo_checker.results.shelf import Lazy, Shelf

__all__ = [
    "COMPILE_ONLY",
    "FORMAT",
    "IREE",
    "UNFINISHED",
    "CaseId",
    "Cause",
    "Config",
    "Expectation",
    "Host",
    "Lazy",
    "Mismatch",
    "Reason",
    "Reference",
    "Result",
    "Run",
    "RunHeader",
    "SecondOpinion",
    "Selection",
    "Shard",
    "Shelf",
    "Source",
    "Stage",
    "Status",
    "Target",
    "TextId",
    "Toolchain",
    "Verified",
    "WrongElement",
    "run_id",
    "text_id",
    "without_credentials",
]
