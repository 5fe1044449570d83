"""Other releases of IREE, each installed once into the work folder with uv."""

import logging
import os
import re
import shutil
import sys
import tempfile
from importlib.metadata import version as installed_version
from pathlib import Path

from onnx import TensorProto, helper
from packaging.version import Version
from uv import find_uv_bin

from zoo_checker.errors import SetupError
from zoo_checker.locking import locked
from zoo_checker.processes.child import Exit, Limits, run
from zoo_checker.toolchain.locate import IMPORT, Tools, locate_tools

logger = logging.getLogger(__name__)

LINKS_VARIABLE = "IREE_RELEASE_LINKS"
NIGHTLY_LINKS = "https://iree.dev/pip-release-links.html"
_COMPILER, _RUNTIME = "iree-base-compiler", "iree-base-runtime"
_VERSION = re.compile(r"v?\d{1,9}(\.\d{1,9}){1,2}(rc\d{1,9})?")
_LIMITS = Limits(seconds=1800)


class Unavailable(SetupError):
    """A release cannot be installed, or cannot work here."""


def as_release(text: str) -> Version | None:
    if not _VERSION.fullmatch(text):
        return None
    given = Version(text)
    nightly = f"rc{given.pre[1]}" if given.pre else ""
    return Version(f"{given.major}.{given.minor}.{given.micro}{nightly}")


def tools_for(wanted: str | None, workdir: Path) -> Tools:
    """For what --iree was given: a version, a folder, or nothing."""
    if wanted is None:
        return locate_tools(None)
    release = as_release(wanted)
    if release and not Path(wanted).is_dir():
        return locate_tools(_installed(release, workdir))
    return locate_tools(Path(wanted))


def releases_between(
    older: Version, newer: Version, workdir: Path, nightlies: bool
) -> list[Version]:
    """Oldest first, without the ends. Asked of uv, so from wherever it would install them."""
    found: list[Version] = []
    with tempfile.TemporaryDirectory(dir=workdir) as folder:
        wish = Path(folder, "wish.txt")
        while True:
            # Not "<", which passes over the nightlies that led up to a release.
            bound = found[0] if found else newer
            wish.write_text(f"{_COMPILER}>={older},<={bound},!={bound}", encoding="utf-8")
            where = _sources(nightlies) if nightlies else ["--prerelease=disallow"]
            ended = _uv(
                workdir, "pip", "compile", "--no-deps", "--python", sys.executable, wish, *where
            )
            pinned = re.search(rf"^{_COMPILER}==(\S+)", ended.output, re.MULTILINE)
            if not ended.ok and "No solution found" not in ended.output:
                raise SetupError(f"cannot list IREE's releases: {_why(ended)}")
            if not pinned or Version(pinned[1]) <= older:
                return found
            found.insert(0, Version(pinned[1]))


def _installed(release: Version, workdir: Path) -> Path:
    # With our own onnx, so that every release is handed the same upgraded model.
    onnx = f"onnx=={installed_version('onnx')}"
    python = "{}.{}".format(*sys.version_info)
    folder = workdir / "iree" / f"{release}-python{python}-{onnx.replace('==', '')}"
    # A virtual environment cannot be moved into place, so a mark says that it is whole.
    whole = folder / "installed"
    with locked(folder):
        if whole.exists() and (folder / "bin" / "python").exists():
            return folder
        logger.info("Installing IREE %s (once)", release)
        shutil.rmtree(folder, ignore_errors=True)
        packages = [f"{_COMPILER}=={release}", f"{_RUNTIME}=={release}", onnx]
        where = _sources(release.is_prerelease)
        for arguments in (
            ("venv", "--no-project", "--python", sys.executable, str(folder)),
            ("pip", "install", "--compile-bytecode", "--python", str(folder), *packages, *where),
        ):
            if not (ended := _uv(workdir, *arguments)).ok:
                shutil.rmtree(folder, ignore_errors=True)
                raise Unavailable(f"cannot install IREE {release}: {_why(ended)}")
        _require_working_importer(release, folder, onnx)
        whole.touch()
    return folder


def _sources(with_nightlies: bool) -> list[str]:
    links = os.environ.get(LINKS_VARIABLE) or NIGHTLY_LINKS
    return ["--find-links", links] if with_nightlies else []


def _uv(workdir: Path, *arguments: str | Path) -> Exit:
    # Its cache is beside the environments, so that they share files by hard links.
    common = ["--color=never", "--no-progress", "--cache-dir", str(workdir / "iree" / "cache")]
    return run([find_uv_bin(), *common, *arguments], _LIMITS)


def _why(ended: Exit) -> str:
    said = re.search(r"(?:error:|×) .*", ended.output, re.DOTALL)
    return re.sub(r"(?<=://)[^/\s]*@", "", " ".join((said[0] if said else ended.summary).split()))[
        :500
    ]


def _require_working_importer(release: Version, folder: Path, onnx: str) -> None:
    """An old importer that cannot live with a new onnx is our pairing, and not IREE failing."""
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Abs", ["x"], ["y"])], "probe", [x], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)])
    (folder / "probe.onnx").write_bytes(model.SerializeToString())
    command = [str(folder / "bin" / IMPORT), "probe.onnx", "--opset-version", "17"]
    ended = run(command, _LIMITS, cwd=folder) if Path(command[0]).exists() else None
    if not (ended and ended.ok):
        shutil.rmtree(folder, ignore_errors=True)
        why = ended.summary[:300] if ended else f"it has no {IMPORT}"
        raise Unavailable(f"the importer of IREE {release} does not work with {onnx}: {why}")
