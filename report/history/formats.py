"""Run files to records and back. The one place that knows format versions."""

import re
from pathlib import Path
from typing import TypeVar

import msgspec

from report.errors import ReportError
from zoo_checker.results import FORMAT, Run, RunHeader, TextId

Record = TypeVar("Record", bound=RunHeader)
_FILE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+-]*")


class _Versioned(msgspec.Struct):
    format: int


class RunWithTexts(Run, frozen=True, kw_only=True):
    """As --json writes it."""

    texts: dict[TextId, str] = {}  # noqa: RUF012 - msgspec copies the default


def encode_run(run: Run, texts: dict[TextId, str] | None = None) -> bytes:
    """With `texts`, the file stands alone: it holds the logs that history keeps apart."""
    document = run if texts is None else {**msgspec.structs.asdict(run), "texts": texts}
    return msgspec.json.encode(document) + b"\n"


def read_run(path: Path, kind: type[Record]) -> Record:
    try:
        content = path.read_bytes()
        try:
            record = msgspec.json.decode(content, type=kind)
        except msgspec.ValidationError:
            # In another format nothing need be where we expect it, and that is the better message.
            _require_known(msgspec.json.decode(content, type=_Versioned).format, path)
            raise
        _require_known(record.format, path)
    except OSError as error:
        raise ReportError(f"cannot read {path}: {error.strerror}") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ReportError(
            f"{path} is damaged or not a run ({error}); restore it or move it away"
        ) from error
    return record


def read_with_texts(path: Path) -> RunWithTexts:
    run = read_run(path, RunWithTexts)
    if not _FILE_NAME.fullmatch(run.config.name) or not _FILE_NAME.fullmatch(run.id):
        raise ReportError(f"{path} has a name or an id that cannot be that of a file in history")
    for name in (name for result in run.results for name in result.texts):
        if name not in run.texts:
            raise ReportError(f"{path} lacks its logs; it should be a file that --json wrote")
    return run


def _require_known(found: int, path: Path) -> None:
    if found != FORMAT:
        advice = "; upgrade Zoo Runner" if found > FORMAT else ""
        raise ReportError(
            f"{path} is in format {found}, and this Zoo Runner reads format {FORMAT}{advice}"
        )
