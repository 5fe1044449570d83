"""The ONNX Model Zoo: archives under `validated/`, most of them only pointers."""

from dataclasses import dataclass
from pathlib import Path

from zoo_checker.errors import SetupError
from zoo_checker.lfs import read_pointer
from zoo_checker.results import Reason, Source, without_credentials
from zoo_checker.sources.case import Case, Exclusion, Listing, RemoteArchive
from zoo_checker.sources.clones import Unreachable, clone_or_update
from zoo_checker.sources.files import size_of, stem, walk
from zoo_checker.sources.urls import is_url

ZOO_URL = "https://github.com/onnx/models"
MIRRORS = (
    "https://huggingface.co/onnxmodelzoo/legacy_models/resolve/main",
    "https://media.githubusercontent.com/media/onnx/models/main",
)
DEPRECATED = frozenset(
    {
        "bvlcalexnet-3",
        "caffenet-3",
        "densenet-3",
        "emotion-ferplus-2",
        "inception-v1-3",
        "inception-v2-3",
        "mnist-1",
        "rcnn-ilsvrc13-3",
        "resnet50-caffe2-v1-3",
        "shufflenet-3",
        "vgg19-caffe2-3",
        "zfnet512-3",
    }
)
_WAYS_ON = (
    "\n  -s smoke          checks built-in cases, with no network"
    "\n  --zoo URL_OR_DIR  uses another repository, or a checkout on this machine"
    "\n  --mirror URL      downloads the archives from elsewhere"
)


@dataclass(frozen=True)
class Zoo:
    location: str | None = None
    mirrors: tuple[str, ...] = ()


def list_zoo(zoo: Zoo, workdir: Path, *, afresh: bool) -> Listing:
    folder, origin, revision = _checkout(zoo.location or ZOO_URL, workdir, afresh)
    validated = folder / "validated"
    paths = [p for p in walk(validated) if p.name.endswith(".tar.gz")] if validated.is_dir() else []
    if not paths:
        raise SetupError(
            f"{origin} is not a model zoo: it has no validated/**/*.tar.gz. "
            "For any other folder of models, use -s"
        )
    cases = tuple(_case(path, folder, zoo.mirrors or MIRRORS) for path in paths)
    arguments = ["-s", "zoo", *(["--zoo", origin] if zoo.location else [])]
    for mirror in zoo.mirrors:
        arguments += ["--mirror", without_credentials(mirror)]
    source = Source(
        prefix="zoo",
        origin=origin,
        revision=revision,
        arguments=tuple(arguments),
        listing=tuple(case.id for case in cases),
    )
    return Listing(source, cases)


def _checkout(location: str, workdir: Path, afresh: bool) -> tuple[Path, str, str | None]:
    if not is_url(location):
        folder = Path(location).expanduser().resolve()
        if not folder.is_dir():
            raise SetupError(f"--zoo {location}: no such folder, and not a git URL")
        is_bare_repository = (folder / "HEAD").is_file() and (folder / "objects").is_dir()
        if not is_bare_repository:
            return folder, str(folder), None
        location = folder.as_uri()
    try:
        clone = clone_or_update(location, workdir, afresh=afresh, lfs_content=False)
    except Unreachable as error:
        raise SetupError(f"{error}{_WAYS_ON}") from error
    return clone.folder, without_credentials(location), clone.revision


def _case(path: Path, folder: Path, mirrors: tuple[str, ...]) -> Case:
    name = stem(path)
    pointer = read_pointer(path) if path.is_file() else None
    return Case(
        id=f"zoo/{name}",
        location=str(path),
        size=pointer.size if pointer else size_of(path),
        remote=RemoteArchive(path.relative_to(folder).as_posix(), pointer, mirrors)
        if pointer
        else None,
        exclusion=_exclusion(name),
    )


def _exclusion(name: str) -> Exclusion | None:
    if name in DEPRECATED:
        return Exclusion(Reason.DEPRECATED, "deprecated: its opset is too old to import")
    if name.endswith("-int8"):
        return Exclusion(Reason.INT8, "int8: its stored outputs depend on the CPU that made them")
    return None
