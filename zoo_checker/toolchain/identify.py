"""Which IREE this is: version, commit and date, and where known the author and message."""

import hashlib
import logging
import os
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from zoo_checker.errors import SetupError, require_git
from zoo_checker.processes.child import Limits, run
from zoo_checker.results import Toolchain
from zoo_checker.toolchain.locate import Tools, compiler_libraries
from zoo_checker.toolchain.shell import refuse_other_libraries

logger = logging.getLogger(__name__)

QUERY_LIMITS = Limits(seconds=60)
# The second is what jobs written for onnx-mlir's script already set.
_VARIABLE_PREFIXES = ("IREE_HEAD_COMMIT_", "ONNX_MLIR_HEAD_COMMIT_")
_VERSION = re.compile(
    r"IREE compiler version (?P<build>(?P<version>\d+(?:\.\d+)+)(?:rc(?P<stamp>20\d{6}))?\S*)"
)
_DIST_INFO = "iree_base_compiler-"
_COMMIT = re.compile(r"IREE compiler version .*@ ([0-9a-f]{7,40})")


@dataclass(frozen=True)
class _Commit:
    hash: str | None
    author: str | None
    date: datetime | None
    message: str | None


def identify(tools: Tools, source: Path | None) -> Toolchain:
    refuse_other_libraries(compiler_libraries(tools.compiler))
    try:
        ended = run([tools.compiler, "--version"], QUERY_LIMITS)
    except OSError as error:
        raise SetupError(f"cannot start {tools.compiler}: {error.strerror}") from error
    if not ended.ok:
        raise SetupError(f"{tools.compiler} --version failed: {ended.summary}")
    toolchain = replace(parse_version(ended.output), release=_release_of(tools))
    if not toolchain.build:
        toolchain = replace(toolchain, fingerprint=_fingerprint(_files_of(tools.compiler)))
    commit = _from_checkout(source, toolchain.commit) if source else _from_environment()
    if commit is None:
        return toolchain
    if commit.hash and toolchain.commit and not _same_commit(commit.hash, toolchain.commit):
        logger.warning(
            "The compiler was built from %s, not %s; leaving out that commit's author and message",
            toolchain.commit,
            commit.hash,
        )
        return toolchain
    return replace(
        toolchain,
        commit=toolchain.commit or _storable(commit.hash),
        date=toolchain.date or commit.date,
        author=_storable(commit.author),
        message=_storable(commit.message),
    )


def _storable(text: str | None) -> str | None:
    """Escapes the bytes of a variable or a commit that are not UTF-8."""
    return text and os.fsencode(text).decode(errors="backslashreplace")


def parse_version(output: str) -> Toolchain:
    """A local build names no version, and perhaps no commit."""
    version, commit = _VERSION.search(output), _COMMIT.search(output)
    stamp = version["stamp"] if version else None
    return Toolchain(
        version=version["version"] if version else "unknown",
        build=version["build"] if version else None,
        commit=commit[1] if commit else None,
        date=datetime.fromisoformat(stamp).replace(tzinfo=UTC) if stamp else None,
    )


def fingerprint_of_all(tools: Tools) -> str:
    """Changes when the compiler or the runtime is rebuilt, whatever version they then name."""
    return _fingerprint([*_files_of(tools.compiler), *filter(None, [tools.runtime])])


def _files_of(compiler: Path) -> list[Path]:
    return [compiler, *compiler_libraries(compiler)]


def _fingerprint(files: list[Path]) -> str:
    """By size and start, where the build id is: a debug build's library has gigabytes."""
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(b"%d %b" % (path.stat().st_size, file.read(1 << 20)))
    return digest.hexdigest()[:12]


def _release_of(tools: Tools) -> str | None:
    found = tools.package.parent.glob(f"{_DIST_INFO}*.dist-info") if tools.package else ()
    return next((info.stem.removeprefix(_DIST_INFO) for info in found), None)


def _same_commit(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)


def _from_checkout(folder: Path, built_from: str | None) -> _Commit:
    require_git("--iree-source")
    # Imported late: GitPython runs git as it loads, and most runs do not need it.
    import git

    try:
        with git.Repo(folder) as repo:
            # GitPython's own reading would lose git's reason to refuse a checkout.
            repo.git.rev_parse("--git-dir")
            known = built_from and repo.is_valid_object(built_from, "commit")
            commit = repo.commit(built_from if known else "HEAD")
            return _Commit(
                commit.hexsha,
                commit.author.name,
                commit.committed_datetime.astimezone(UTC),
                str(commit.summary),
            )
    except git.GitCommandError as error:
        said = " ".join(error.stderr.split()).removeprefix("stderr: ")
        raise SetupError(f"--iree-source {folder}: git says {said}") from error
    except (git.GitError, git.BadName, ValueError) as error:
        raise SetupError(f"--iree-source {folder}: not a git checkout with a commit") from error


def _from_environment() -> _Commit | None:
    for prefix in _VARIABLE_PREFIXES:
        values = [
            os.environ.get(prefix + key) or None for key in ("HASH", "AUTHOR", "DATE", "MESSAGE")
        ]
        if any(values):
            commit, author, date, message = values
            return _Commit(commit, author, _parse_date(date, prefix) if date else None, message)
    return None


def _parse_date(text: str, prefix: str) -> datetime:
    try:
        return datetime.fromisoformat(text).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise SetupError(
            f"{prefix}DATE is {text!r}, not an ISO 8601 date such as `git log --format=%cI` prints"
        ) from error
