"""Run files to records and back. The one place that knows format versions."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from report.errors import ReportError
from zoo_checker.results import FORMAT, CaseId, Run, RunHeader, TextId

ReadText = Callable[[TextId], str]
Record = TypeVar("Record", bound=RunHeader)
_DAMAGE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_FILE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+-]*")


class _Versioned(msgspec.Struct):
    format: int


class RunWithTexts(Run, frozen=True, kw_only=True):
    """As --json writes it."""

    texts: dict[TextId, str] = {}  # noqa: RUF012 - msgspec copies the default


def encode_run(run: Run, read_text: ReadText | None = None) -> Iterator[bytes]:
    """With `read_text`, the file stands alone: it holds the logs that history keeps apart."""
    encode = msgspec.json.encode
    common = {name: getattr(run, name) for name in Run.__struct_fields__ if name != "results"}
    yield encode(common).removesuffix(b"}") + b',"results":['
    yield from _a_line_each(map(encode, run.results))
    yield b"\n]"
    if read_text:
        yield b',"texts":{'
        yield from _a_line_each(encode({name: read_text(name)})[1:-1] for name in run.text_ids)
        yield b"}"
    yield b"}\n"


def _a_line_each(members: Iterable[bytes]) -> Iterator[bytes]:
    return ((b",\n" if position else b"\n") + member for position, member in enumerate(members))


def read_run(path: Path, kind: type[Record]) -> Record:
    try:
        content = path.read_bytes()
        try:
            record = msgspec.json.decode(content, type=kind)
        except msgspec.ValidationError:
            # In another format nothing need be where we expect it, and that is the better message.
            _require_known(msgspec.json.decode(content, type=_Versioned).format, path)
            raise
    except OSError as error:
        raise ReportError(f"cannot read {path}: {error.strerror}") from error
    except _DAMAGE as error:
        raise ReportError(
            f"{path} is damaged or not a run ({error}); restore it or move it away"
        ) from error
    _require_known(record.format, path)
    return record


# A released name.
def read_lazily(path: Path, is_wanted: Callable[[CaseId], bool] | None = None) -> Run:
    run = read_run(path, Run)
    wanted = [result for result in run.results if not is_wanted or is_wanted(result.case)]
    return msgspec.structs.replace(run, results=wanted)


def read_with_texts(path: Path) -> RunWithTexts:
    run = read_run(path, RunWithTexts)
    if not _FILE_NAME.fullmatch(run.config.name) or not _FILE_NAME.fullmatch(run.id):
        raise ReportError(f"{path} has a name or an id that cannot be that of a file in history")
    if not all(name in run.texts for name in run.text_ids):
        raise ReportError(f"{path} lacks its logs; it should be a file that --json wrote")
    return run


def _require_known(found: int, path: Path) -> None:
    if found != FORMAT:
        advice = "; upgrade Zoo Runner" if found > FORMAT else ""
        raise ReportError(
            f"{path} is in format {found}, and this Zoo Runner reads format {FORMAT}{advice}"
        )
