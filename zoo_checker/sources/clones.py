"""Shallow clones in the work folder."""

import hashlib
import logging
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from zoo_checker.errors import SetupError
from zoo_checker.locking import locked
from zoo_checker.processes.child import Limits, run
from zoo_checker.results import without_credentials

logger = logging.getLogger(__name__)

# Unattended, git must neither ask for a password nor wait for ever on a silent server.
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",
    "GIT_HTTP_LOW_SPEED_TIME": "30",
    "SSH_ASKPASS": "false",
    "SSH_ASKPASS_REQUIRE": "force",
}
_LIMITS = Limits(seconds=6 * 3600)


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
    with locked(folder):
        if afresh or _revision(folder) is None:
            logger.info("Cloning %s", shown)
            _clone(url, folder, env)
        else:
            logger.info("Updating %s", shown)
            _update(url, folder, env)
        if revision := _revision(folder):
            return Clone(folder, revision)
    raise SetupError(f"{shown} has no commit on its default branch")


def _git(env: dict[str, str], *arguments: str | Path) -> str | None:
    """What went wrong, if anything. Supervised, as GitPython's git would outlive a killed run."""
    ended = run(["git", *arguments], _LIMITS, env=env)
    found = re.search(r"(?:fatal|error): (.*)", ended.output)
    return None if ended.ok else without_credentials(found[1] if found else ended.summary)


def _clone(url: str, folder: Path, env: dict[str, str]) -> None:
    # The earlier clone goes only once the new one is whole.
    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    if why := _git(env, "clone", "--depth=1", "--", url, partial):
        raise Unreachable(f"cannot clone {without_credentials(url)}: {why}")
    shutil.rmtree(folder, ignore_errors=True)
    partial.rename(folder)


def _update(url: str, folder: Path, env: dict[str, str]) -> None:
    # We hold the folder, so git's own locks can only be left from a killed run.
    for stale in (folder / ".git").glob("*.lock"):
        stale.unlink()
    if why := _git(env, "-C", folder, "fetch", "--depth=1", "--", url, "HEAD"):
        logger.warning("Cannot update it (%s); using the earlier clone", why)
    elif why := _git(env, "-C", folder, "reset", "--hard", "FETCH_HEAD"):
        raise SetupError(f"cannot update {folder}: {why}; -f clones afresh")


def _revision(folder: Path) -> str | None:
    """None if there is no clone, or a damaged one."""
    # Imported late: GitPython runs git as it loads, and built-in sources need neither.
    from git import GitError, Repo

    try:
        with Repo(folder) as repo:
            return repo.head.commit.hexsha if repo.head.is_valid() else None
    except GitError:
        return None
