"""Shallow clones in the work folder."""

import hashlib
import logging
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from zoo_checker.errors import SetupError
from zoo_checker.locking import locked
from zoo_checker.sources.urls import without_credentials

logger = logging.getLogger(__name__)

# Unattended, git must neither ask for a password nor wait for ever on a silent server.
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",
    "GIT_HTTP_LOW_SPEED_TIME": "30",
}


class Unreachable(SetupError):
    """A repository cannot be cloned, and no earlier clone can serve."""


@dataclass(frozen=True)
class Clone:
    folder: Path
    revision: str


def clone_or_update(url: str, workdir: Path, *, afresh: bool, lfs_content: bool) -> Clone:
    shown = without_credentials(url)
    if not shutil.which("git"):
        raise SetupError(f"git is not installed, and {shown} needs it")
    folder = workdir / "clones" / hashlib.sha256(shown.encode()).hexdigest()[:16]
    env = _UNATTENDED if lfs_content else {**_UNATTENDED, "GIT_LFS_SKIP_SMUDGE": "1"}
    with locked(folder), _no_git_left_behind():
        if afresh or _revision(folder) is None:
            logger.info("Cloning %s", shown)
            _clone(url, folder, env)
        else:
            logger.info("Updating %s", shown)
            _update(url, folder, env)
        if revision := _revision(folder):
            return Clone(folder, revision)
    raise SetupError(f"{shown} has no commit on its default branch")


# GitPython is imported late, because it runs git as it loads and built-in sources need neither.


def _clone(url: str, folder: Path, env: dict[str, str]) -> None:
    from git import GitCommandError, Repo

    # The earlier clone goes only once the new one is whole.
    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    try:
        Repo.clone_from(url, partial, env=env, depth=1).close()
    except GitCommandError as error:
        shown = without_credentials(url)
        raise Unreachable(f"cannot clone {shown}: {_why(error.stderr)}") from error
    shutil.rmtree(folder, ignore_errors=True)
    partial.rename(folder)


def _update(url: str, folder: Path, env: dict[str, str]) -> None:
    from git import GitCommandError, Repo

    # We hold the folder, so git's own locks can only be left from a killed run.
    for stale in (folder / ".git").glob("*.lock"):
        stale.unlink()
    with Repo(folder) as repo:
        try:
            repo.git.fetch("--depth=1", "--", url, "HEAD", env=env)
        except GitCommandError as error:
            logger.warning("Cannot update it (%s); using the earlier clone", _why(error.stderr))
            return
        try:
            repo.git.reset("--hard", "FETCH_HEAD", env=env)
        except GitCommandError as error:
            why = _why(error.stderr)
            raise SetupError(f"cannot update {folder}: {why}; -f clones afresh") from error


def _revision(folder: Path) -> str | None:
    """None if there is no clone, or a damaged one."""
    from git import GitError, Repo

    try:
        with Repo(folder) as repo:
            return repo.head.commit.hexsha if repo.head.is_valid() else None
    except GitError:
        return None


def _why(stderr: str) -> str:
    found = re.search(r"(?:fatal|error): (.*)", stderr)
    return without_credentials(found[1] if found else stderr.strip()).rstrip("'")


@contextmanager
def _no_git_left_behind() -> Iterator[None]:
    """GitPython starts git outside our process groups, so an interruption would miss it."""
    try:
        yield
    except BaseException:
        for child in psutil.Process(os.getpid()).children(recursive=True):
            with suppress(psutil.Error):
                if child.name().startswith(("git", "ssh")):
                    child.kill()
        raise
