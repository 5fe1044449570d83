"""Keeps the history folder on a git branch of its own, which several jobs may add to at once."""

import fcntl
import logging
import random
import re
import time
from contextlib import suppress
from pathlib import Path

from git import Git, GitCommandError, GitError, Repo

from report.errors import ReportError
from report.history.store import History

logger = logging.getLogger(__name__)

# Apart from any repository that the folder is in, whose index and branches stay untouched.
_GIT_DIR = ".branch"
# The commit that the folder last agreed with.
_BASE = "refs/heads/base"
_ATTEMPTS = 8
_ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",
    "GIT_HTTP_LOW_SPEED_TIME": "30",
    **{f"GIT_{role}_NAME": "Zoo Runner" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "zoo-runner@localhost" for role in ("AUTHOR", "COMMITTER")},
}


class Branch:
    def __init__(self, history: History, remote: str, name: str) -> None:
        self._history = history
        self._url = _url_of(remote)
        self._name = name
        self._ref = f"refs/heads/{name}"
        folder = history.folder.absolute()
        self._git = Git(folder)
        self._git.update_environment(
            GIT_DIR=str(folder / _GIT_DIR), GIT_WORK_TREE=str(folder), **_ENVIRONMENT
        )

    def pull(self) -> bool:
        """False if there is no such branch yet. Runs that only the folder has stay."""
        with self._history.held(fcntl.LOCK_EX):
            try:
                return self._catch_up() is not None
            except GitCommandError as error:
                raise self._failure("fetch", error) from error

    def push(self) -> int:
        """Returns how many files it added or removed."""
        with self._history.held(fcntl.LOCK_EX):
            for attempt in range(_ATTEMPTS):
                try:
                    return self._push_once()
                except GitCommandError as error:
                    failure = self._failure("push", error)
                logger.debug("%s", failure)
                # At random, so that jobs that collided do not collide again.
                time.sleep(random.uniform(0, 0.1 * 2**attempt))
        raise failure

    def _push_once(self) -> int:
        git, tip = self._git, self._catch_up()
        tree = git.write_tree()
        changes = git.diff_tree("-r", "--name-status", tip or self._empty_tree(), tree).splitlines()
        if changes:
            parents = ["-p", tip] if tip else []
            commit = git.commit_tree(tree, *parents, "--no-gpg-sign", "-m", _message(changes))
            git.push("--", self._url, f"{commit}:{self._ref}")
            git.update_ref(_BASE, commit)
        return len(changes)

    def _catch_up(self) -> str | None:
        """Applies to the folder what the branch has gained and lost, and returns its tip."""
        git = self._git
        git.init()
        # We hold the folder, so git's own locks can only be left from a killed run.
        for stale in (self._history.folder / _GIT_DIR).glob("*.lock"):
            stale.unlink()
        self._stage()
        base = self._base()
        if not git.ls_remote("--", self._url, self._ref):
            return None
        git.fetch("--depth=1", "--", self._url, self._ref)
        tip = str(git.rev_parse("FETCH_HEAD"))
        self._require_history_only(tip)
        git.read_tree("-m", "-u", base, tip)
        if base != tip:
            self._restore_logs((base, tip))
        git.update_ref(_BASE, tip)
        return tip

    def _stage(self) -> None:
        hidden = (":(exclude,glob)**/.*", ":(exclude,glob).*/**")
        self._git.add("--all", "--force", "--", ".", *hidden)

    def _base(self) -> str:
        """What another branch had says nothing of what this one has lost."""
        place = self._history.folder / _GIT_DIR / "place"
        here = f"{_shown(self._url)} {self._name}"
        if not place.exists() or place.read_text(encoding="utf-8") != here:
            self._git.update_ref("-d", _BASE)
            place.write_text(here, encoding="utf-8")
        return str(self._git.for_each_ref("--format=%(objectname)", _BASE) or self._empty_tree())

    def _empty_tree(self) -> str:
        return str(self._git.hash_object("-w", "-t", "tree", "/dev/null"))

    def _require_history_only(self, tip: str) -> None:
        names = self._git.ls_tree("-r", "--name-only", tip).splitlines()
        if names and not any(re.fullmatch(r"[^/.]+[^/]*/[\w-]+-[0-9a-f]+\.json", n) for n in names):
            raise ReportError(
                f"the branch {self._name} has files but no runs; history needs a branch of its own"
            )

    def _restore_logs(self, commits: tuple[str, str]) -> None:
        """One job may have pruned a log that another's new run refers to."""
        git, history = self._git, self._history
        if not any(git.diff_index("--cached", "--diff-filter=D", c) for c in commits):
            return
        for name in history.texts_of(history.files()):
            path = history.text_path(name)
            for commit in commits:
                if not path.exists():
                    with suppress(GitCommandError):
                        git.checkout(commit, "--", path.relative_to(history.folder))

    def _failure(self, verb: str, error: GitCommandError) -> ReportError:
        said = re.findall(r"(?:fatal|error|remote): (.*)", error.stderr) or [error.stderr]
        why = "; ".join(line.strip(" '") for line in said[:3])
        return ReportError(_shown(f"cannot {verb} the branch {self._name} of {self._url}: {why}"))


def _url_of(remote: str) -> str:
    """A remote of the repository that we stand in, or else a URL or a path."""
    with suppress(GitError, ValueError), Repo(search_parent_directories=True) as repo:
        remote = repo.remote(remote).url
    if Path(remote).exists():
        return str(Path(remote).absolute())
    if ":" not in remote:
        raise ReportError(f"--remote {remote}: no git remote here, no URL and no folder")
    return remote


def _shown(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def _message(changes: list[str]) -> str:
    runs = [line for line in changes if line.endswith(".json")]
    added = [line.partition("\t")[2].removesuffix(".json") for line in runs if line[0] == "A"]
    if len(added) == len(runs) == 1:
        return f"Record {added[0]}"
    return f"Record {len(added)} runs and prune {len(runs) - len(added)}"
