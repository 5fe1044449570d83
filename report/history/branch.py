"""Keeps the history folder on a git branch of its own, which several jobs may add to at once.

Files never change, so two histories merge as the union of their files, less what was pruned.
A file that is merely missing or damaged is therefore restored, and never removed from the branch.
"""

import logging
import random
import re
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from git import Git, GitCommandError, GitError, Repo

from report.errors import ReportError
from report.history.store import History, is_sound_log
from zoo_checker.locking import EXCLUSIVE
from zoo_checker.results import without_credentials

logger = logging.getLogger(__name__)

# Apart from any repository that the folder is in, whose index and branches stay untouched.
_GIT_DIR = ".branch"
_OF_HISTORY = re.compile(r"[^/.][^/]*/[\w.-]+-[0-9a-f]+\.json|_logs/.*")
_ATTEMPTS = 8
_ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",
    "GIT_HTTP_LOW_SPEED_TIME": "30",
    "GIT_LITERAL_PATHSPECS": "1",
    **{f"GIT_{role}_NAME": "Zoo Runner" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "zoo-runner@localhost" for role in ("AUTHOR", "COMMITTER")},
}


class Branch:
    def __init__(self, folder: Path, remote: str, name: str) -> None:
        self._folder = folder.absolute()
        self._url = _url_of(remote)
        self._name = name
        self._ref = f"refs/heads/{name}"
        self._git = Git(self._folder)
        self._git.update_environment(
            GIT_DIR=str(self._folder / _GIT_DIR), GIT_WORK_TREE=str(self._folder), **_ENVIRONMENT
        )
        # As of the last pull or push.
        self.history = History(self._folder)

    def pull(self) -> bool:
        """False if there is no such branch yet. Runs that only the folder has stay."""
        with self.history.held(EXCLUSIVE):
            try:
                return self._catch_up() is not None
            except GitCommandError as error:
                raise self._failure("fetch", error) from error

    def push(self) -> int:
        """Returns how many files it added or removed."""
        with self.history.held(EXCLUSIVE):
            for attempt in range(_ATTEMPTS):
                # At random, so that jobs that collided do not collide again.
                time.sleep(random.uniform(0, 0.1 * (2**attempt - 1)))
                try:
                    return self._push_once()
                except GitCommandError as error:
                    failure = self._failure("push", error)
                logger.debug("%s", failure)
        raise failure

    def _push_once(self) -> int:
        git, tip = self._git, self._catch_up()
        history = self.history
        tracked = set(map(self._folder.joinpath, git.ls_files("-z").split("\0")))
        # A damaged file on the branch would replace every clone's sound one.
        history.examine([stored for stored in history.files() if stored.path not in tracked])
        files = [stored.path for stored in history.files()]
        files += [*filter(is_sound_log, history.text_files()), *history.pruning_notes()]
        git.add("--update")
        self._update_index("--add", files)
        self._update_index("--force-remove", history.copies)
        tree = git.write_tree()
        changes = git.diff_tree("-r", "--name-status", tip or self._empty_tree(), tree).splitlines()
        if changes:
            parents = ["-p", tip] if tip else []
            commit = git.commit_tree(tree, *parents, "--no-gpg-sign", "-m", _message(changes))
            git.push("--", self._url, f"{commit}:{self._ref}")
        return len(changes)

    def _update_index(self, action: str, files: list[Path]) -> None:
        with tempfile.TemporaryFile() as names:
            names.writelines(bytes(path.relative_to(self._folder)) + b"\0" for path in files)
            names.seek(0)
            self._git.update_index(action, "-z", "--stdin", istream=names)

    def _catch_up(self) -> str | None:
        """Gives the folder all that the branch has, and returns its tip."""
        git, tip = self._git, None
        git.init()
        # We hold the folder, so git's own locks can only be left from a killed run.
        for stale in (self._folder / _GIT_DIR).glob("*.lock"):
            stale.unlink()
        if git.ls_remote("--", self._url, self._ref):
            git.fetch("--depth=1", "--", self._url, f"+{self._ref}:refs/heads/fetched")
            tip = str(git.rev_parse("refs/heads/fetched"))
            self._require_history(tip)
        git.read_tree("--reset", tip or self._empty_tree())
        # Files that are the same are then left alone.
        git.update_index("-q", "--refresh", with_exceptions=False)
        differing = git.diff_files("--name-only", "--", "_logs").splitlines()
        # Of two logs with one name, at most one is sound, and the next push mends the branch.
        self._update_index("--add", [*filter(is_sound_log, map(self._folder.joinpath, differing))])
        git.checkout_index("--all", "--force", "--index")
        self.history = History(self._folder)
        self.history.remove_pruned()
        return tip

    def _empty_tree(self) -> str:
        return str(self._git.hash_object("-w", "-t", "tree", "/dev/null"))

    def _require_history(self, tip: str) -> None:
        names = self._git.ls_tree("-r", "--name-only", tip).splitlines()
        if names and not any(map(_OF_HISTORY.fullmatch, names)):
            raise ReportError(
                f"the branch {self._name} has files but no runs; history needs a branch of its own"
            )

    def _failure(self, verb: str, error: GitCommandError) -> ReportError:
        said = re.findall(r"(?:fatal|error|remote): (.*)", error.stderr) or [error.stderr]
        why = "; ".join(line.strip(" '") for line in said[:3])
        message = f"cannot {verb} the branch {self._name} of {self._url}: {why}"
        return ReportError(without_credentials(message))


def _url_of(remote: str) -> str:
    """A remote of the repository that we stand in, or else a URL or a path."""
    with suppress(GitError, ValueError), Repo(search_parent_directories=True) as repo:
        remote = repo.remote(remote).url
    if Path(remote).exists():
        return str(Path(remote).absolute())
    if ":" not in remote:
        raise ReportError(f"--remote {remote}: no git remote here, no URL and no folder")
    return remote


def _message(changes: list[str]) -> str:
    runs = [line for line in changes if line.endswith(".json")]
    added = [line.partition("\t")[2].removesuffix(".json") for line in runs if line[0] == "A"]
    if len(added) == len(runs) == 1:
        return f"Record {added[0]}"
    return f"Record {len(added)} runs and prune {len(runs) - len(added)}"
