"""Other releases of IREE, each installed once into the work folder with uv."""

import os
import re
import sys
import tempfile
from contextlib import suppress
from importlib.metadata import PackageNotFoundError
from importlib.metadata import version as installed_version
from pathlib import Path

from onnx import TensorProto, helper
from packaging.version import Version

from zoo_checker.errors import SetupError
from zoo_checker.processes.child import run
from zoo_checker.toolchain.environments import LIMITS, Unavailable, installed, uv, why_not
from zoo_checker.toolchain.locate import IMPORT, ITS_OWN_PACKAGES, Tools, locate_tools

LINKS_VARIABLE = "IREE_RELEASE_LINKS"
NIGHTLY_LINKS = "https://iree.dev/pip-release-links.html"
_COMPILER, _RUNTIME = "iree-base-compiler", "iree-base-runtime"
_VERSION = re.compile(r"v?\d{1,9}(\.\d{1,9}){1,2}(rc\d{1,9})?")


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
        return locate_tools(None if _is_our_own(release) else _installed(release, workdir))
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
            ended = uv(
                workdir, "pip", "compile", "--no-deps", "--python", sys.executable, wish, *where
            )
            pinned = re.search(rf"^{_COMPILER}==(\S+)", ended.output, re.MULTILINE)
            if not ended.ok and "No solution found" not in ended.output:
                raise SetupError(f"cannot list IREE's releases: {why_not(ended)}")
            if not pinned or Version(pinned[1]) <= older:
                return found
            found.insert(0, Version(pinned[1]))


def _is_our_own(release: Version) -> bool:
    """Whether Zoo Runner's own environment has that release, which then needs no download."""
    with suppress(PackageNotFoundError):
        return all(installed_version(name) == str(release) for name in (_COMPILER, _RUNTIME))
    return False


def _installed(release: Version, workdir: Path) -> Path:
    # With our own onnx, so that every release is handed the same upgraded model.
    onnx = installed_version("onnx")
    wheels = [f"{_COMPILER}=={release}", f"{_RUNTIME}=={release}", f"onnx=={onnx}"]
    return installed(
        workdir,
        f"iree-{release}-onnx{onnx}",
        f"IREE {release}",
        [*wheels, *_sources(release.is_prerelease)],
        lambda folder: _require_working_importer(release, folder, f"onnx {onnx}"),
    )


def _sources(with_nightlies: bool) -> list[str]:
    links = os.environ.get(LINKS_VARIABLE) or NIGHTLY_LINKS
    return ["--find-links", links] if with_nightlies else []


def _require_working_importer(release: Version, folder: Path, onnx: str) -> None:
    """An old importer that cannot live with a new onnx is our pairing, and not IREE failing."""
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Abs", ["x"], ["y"])], "probe", [x], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)])
    (folder / "probe.onnx").write_bytes(model.SerializeToString())
    command = [str(folder / "bin" / IMPORT), "probe.onnx", "--opset-version", "17"]
    # It also compiles the importer's own modules, for a tenth of what all installed ones cost.
    env = dict(ITS_OWN_PACKAGES, PYTHONDONTWRITEBYTECODE="")
    ended = run(command, LIMITS, cwd=folder, env=env) if Path(command[0]).exists() else None
    if not (ended and ended.ok):
        why = ended.summary if ended else f"it has no {IMPORT}"
        raise Unavailable(f"the importer of IREE {release} does not work with {onnx}: {why}")
