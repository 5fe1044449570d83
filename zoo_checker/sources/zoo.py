"""The ONNX Model Zoo: archives and bare models, most of them only pointers."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from zoo_checker.errors import SetupError
from zoo_checker.lfs import read_pointer
from zoo_checker.results import Reason, Source, without_credentials
from zoo_checker.sources.case import Case, Exclusion, Listing, RemoteArchive
from zoo_checker.sources.clones import Unreachable, clone_or_update
from zoo_checker.sources.files import size_of, stem, walk
from zoo_checker.sources.urls import is_url

WHOLE_ZOO = "zoo-all"
_VALIDATED = "validated"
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
    "\n  --mirror URL      downloads the models from elsewhere"
)


@dataclass(frozen=True)
class Zoo:
    location: str | None = None
    mirrors: tuple[str, ...] = ()


def list_zoo(zoo: Zoo, workdir: Path, *, afresh: bool) -> Listing:
    """Lists the models under `validated/`."""
    folder, origin, revision = _checkout(zoo.location or ZOO_URL, workdir, afresh)
    mirrors, validated = zoo.mirrors or MIRRORS, folder / _VALIDATED
    files = list(walk(validated)) if validated.is_dir() else []
    models = {path.with_name(stem(path)): path for path in files if path.suffix == ".onnx"}
    cases = []
    for archive in (path for path in files if path.name.endswith(".tar.gz")):
        case = _case(stem(archive), archive, folder, mirrors)
        model = models.pop(archive.with_name(stem(archive)), None)
        fallback = _case(stem(model), model, folder, mirrors) if model else None
        cases.append(replace(case, fallback=fallback))
    cases += [_case(stem(model), model, folder, mirrors) for model in models.values()]
    if not cases:
        raise SetupError(
            f"{origin} is not a model zoo: it has no archive or model under {_VALIDATED}/. "
            "For any other folder of models, use -s"
        )
    arguments = ["--zoo", origin] if zoo.location else []
    for mirror in zoo.mirrors:
        arguments += ["--mirror", without_credentials(mirror)]
    source = Source(
        prefix="zoo",
        origin=origin,
        revision=revision,
        arguments=("-s", "zoo", *arguments),
        listing=tuple(case.id for case in cases),
    )
    return Listing(source, tuple(cases), partial(_list_the_rest, source, folder, mirrors))


def _list_the_rest(validated: Source, folder: Path, mirrors: tuple[str, ...]) -> Listing:
    """Lists the models outside `validated/`. Their files' names repeat, their folders' do not."""
    models = (path for path in walk(folder) if path.suffix == ".onnx")
    cases = tuple(
        _case(path.parent.name, path, folder, mirrors)
        for path in models
        if not path.is_relative_to(folder / _VALIDATED)
    )
    source = Source(
        prefix=validated.prefix,
        # Another origin, so that a run of `zoo` does not find these removed.
        origin=f"{validated.origin} outside {_VALIDATED}/",
        revision=validated.revision,
        arguments=("-s", WHOLE_ZOO, *validated.arguments[2:]),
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


def _case(name: str, path: Path, folder: Path, mirrors: tuple[str, ...]) -> Case:
    pointer = read_pointer(path) if path.is_file() else None
    return Case(
        id=f"zoo/{name}",
        location=str(path),
        size=pointer.size if pointer else size_of(path),
        remote=RemoteArchive(path.relative_to(folder).as_posix(), pointer, mirrors)
        if pointer
        else None,
        exclusion=_exclusion(name),
        from_zoo=True,
    )


def _exclusion(name: str) -> Exclusion | None:
    if name in DEPRECATED:
        return Exclusion(Reason.DEPRECATED, "deprecated: its opset is too old to import")
    if name.endswith(("-int8", "-qdq")):
        return Exclusion(Reason.INT8, "int8: its stored outputs depend on the CPU that made them")
    return None
