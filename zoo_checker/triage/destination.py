"""The folder that the user named. Nothing in it that is theirs is replaced."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from zoo_checker.errors import SetupError
from zoo_checker.sources.files import REPRODUCER_MANIFEST, sha256_of, walk


@dataclass(frozen=True)
class Destination:
    folder: Path

    def require_free(self) -> None:
        """Empty, or an earlier reproducer that nobody has edited."""
        is_foreign = self.folder.exists() and not (self.folder / REPRODUCER_MANIFEST).exists()
        if is_foreign and next(self.folder.iterdir(), None):
            raise SetupError(f"{self.folder} is not empty; choose another folder with -o")
        for path, digest in self._ours().items():
            if path.is_file() and sha256_of(path) != digest:
                raise SetupError(
                    f"{path} has been edited; move it, or choose another folder with -o"
                )

    def replace_with(self, source: Path) -> None:
        self.require_free()
        earlier = self._ours()
        files = {file.relative_to(source): sha256_of(file) for file in walk(source)}
        for name in files:
            if (self.folder / name).exists() and self.folder / name not in earlier:
                raise SetupError(
                    f"{self.folder / name} is in the way; choose another folder with -o"
                )
        for path in earlier:
            path.unlink(missing_ok=True)
            with suppress(OSError):
                for inner in path.relative_to(self.folder).parents[:-1]:
                    (self.folder / inner).rmdir()
        self.folder.mkdir(parents=True, exist_ok=True)
        listing = "".join(f"{digest}  {name}\n" for name, digest in files.items())
        (self.folder / REPRODUCER_MANIFEST).write_text(listing, encoding="utf-8")
        shutil.copytree(source, self.folder, dirs_exist_ok=True)

    def _ours(self) -> dict[Path, str]:
        manifest = self.folder / REPRODUCER_MANIFEST
        lines = manifest.read_text(encoding="utf-8").splitlines() if manifest.exists() else []
        paths = {
            self.folder / name: digest for digest, _, name in (x.partition("  ") for x in lines)
        }
        inside = self.folder.resolve()
        return {path: d for path, d in paths.items() if inside in path.resolve().parents}
