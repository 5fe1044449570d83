"""Runs as a pandas table."""

from collections.abc import Iterable
from enum import Enum
from typing import TYPE_CHECKING

from report.wording import outcome
from zoo_checker.results import Result, Run, Stage

if TYPE_CHECKING:
    import pandas as pd

_OF_THE_RUN = ("series", "run", "started", "iree")
_FIELDS = (
    *("case", "status", "stage", "verified", "cause", "reason", "signature", "flaky"),
    *("max_abs_error", "module_bytes", "compile_peak_memory", "latency_seconds"),
)
_COLUMNS = (*_OF_THE_RUN, "outcome", *_FIELDS, *(f"{stage}_seconds" for stage in Stage))


def results_frame(runs: Iterable[Run]) -> "pd.DataFrame":
    """Returns a row for each result of each run."""
    import pandas as pd

    rows = [
        (run.config.name, run.id, run.started, run.toolchain.version, *_cells(result))
        for run in runs
        for result in run.results
    ]
    return pd.DataFrame(rows, columns=list(_COLUMNS))


def _cells(result: Result) -> list[object]:
    fields = (getattr(result, name) for name in _FIELDS)
    plain = (value.value if isinstance(value, Enum) else value for value in fields)
    return [outcome(result), *plain, *map(result.seconds.get, Stage)]
