"""Replaces one rendering of the site with the next, and touches nothing else in its folder.

Files are staged first, so a failure leaves the old site as it was. They then move in one by one:
data before the pages that load it, and the front page last. Data files are named by content and
old ones go only at the end, so even a kill midway leaves every page whole.
"""

import filecmp
import hashlib
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from report.errors import ReportError
from report.files import Content, pieces
from zoo_checker.locking import folder_locked

FRONT_PAGE = "index.html"
# Not a hidden file, which copying and publishing tools tend to drop.
MANIFEST = "site-files.txt"
_STAGING = ".zoo-runner-staging"


class Publisher:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._staging = folder / _STAGING
        self._staged: set[str] = set()
        self._unchanged: set[str] = set()
        self._may_replace: set[str] = set()
        # Called once all is in place, while no other renderer can touch the site.
        self.after_commit: Callable[[], None] = lambda: None

    def write(self, name: str, content: Content, *, may_replace: bool = False) -> None:
        """With `may_replace`, the user chose this name, so whatever has it gives way."""
        self._write_to_staging(name, content)
        if may_replace:
            self._may_replace.add(name)
        self._stage(name)

    def keep(self, name: str) -> None:
        """Leaves a file of the last rendering in the site."""
        self._unchanged.add(name)

    def _write_to_staging(self, name: str, content: Content) -> Path:
        path = self._staging / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.writelines(pieces(content))
        return path

    def _stage(self, name: str) -> None:
        """A file that is the same stays as it is, so that copying and caching tools can skip it."""
        published = self._folder / name
        if published.is_file() and filecmp.cmp(self._staging / name, published, shallow=False):
            self._staged.discard(name)
            self._unchanged.add(name)
        else:
            self._staged.add(name)

    def write_named_by_content(self, name: str, content: Content) -> str:
        """Returns the final name. No cache can then pair a page with another rendering's data."""
        whole, path = b"".join(pieces(content)), PurePosixPath(name)
        final = str(path.with_stem(f"{path.stem}-{hashlib.sha256(whole).hexdigest()[:10]}"))
        if (published := self._folder / final).is_file() and published.read_bytes() == whole:
            self.keep(final)
        else:
            self.write(final, whole)
        return final

    def commit(self) -> None:
        new = self._staged.difference(_manifest(self._folder))
        for name in sorted(new - self._may_replace):
            if (target := self._folder / name).exists():
                raise _foreign(target)

        def turn(name: str) -> int:
            """What is new cannot be linked from the old site, so it can safely come first."""
            return 4 * (name == FRONT_PAGE) + 2 * (name not in new) + name.endswith(".html")

        current = [*self._staged, *self._unchanged]
        gone = {name for name in _manifest(self._folder) if name not in self._staged}
        gone -= self._unchanged
        for parent in {(self._folder / name).parent for name in self._staged}:
            parent.mkdir(parents=True, exist_ok=True)
        self._write_manifest([*current, *gone])
        for name in sorted(self._staged, key=turn):
            (self._staging / name).replace(self._folder / name)
        for name in gone:
            self._remove(self._folder / name)
        self._write_manifest(current)
        self.after_commit()

    def _remove(self, path: Path) -> None:
        # The manifest is a file like any other, and may have been edited.
        if path.parent.resolve().is_relative_to(self._folder.resolve()) and path.is_file():
            path.unlink()
            if path.parent != self._folder:
                with suppress(OSError):
                    path.parent.rmdir()

    def _write_manifest(self, names: list[str]) -> None:
        # Staged like the rest, so that a kill leaves nothing in the site itself.
        staged = self._staging / MANIFEST
        staged.parent.mkdir(exist_ok=True)
        with staged.open("w", encoding="utf-8") as lines:
            lines.writelines(f"{name}\n" for name in sorted(names))
        staged.replace(self._folder / MANIFEST)


@contextmanager
def publishing(folder: Path) -> Iterator[Publisher]:
    """One renderer at a time; the site changes only if the block ends without an error."""
    try:
        with folder_locked(folder):
            try:
                publisher = Publisher(folder)
                yield publisher
                publisher.commit()
            finally:
                shutil.rmtree(folder / _STAGING, ignore_errors=True)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
        raise ReportError(f"cannot write the site in {folder}: {cause}") from error


def is_foreign(folder: Path, name: str) -> bool:
    return (folder / name).exists() and name not in _manifest(folder)


def refuse_foreign_front_page(folder: Path) -> None:
    if is_foreign(folder, FRONT_PAGE):
        raise _foreign(folder / FRONT_PAGE)


def _manifest(folder: Path) -> Iterator[str]:
    with suppress(FileNotFoundError), (folder / MANIFEST).open(encoding="utf-8") as lines:
        yield from (line.rstrip("\n") for line in lines)


def _foreign(path: Path) -> ReportError:
    return ReportError(
        f"the site would replace {path}, which Zoo Runner did not write; "
        "move it, or choose another folder with -r"
    )
