"""The models of a repository on the Hugging Face Hub, with its cache and token."""

import json
import logging
import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from zoo_checker.errors import NotChecked, SetupError
from zoo_checker.frontends.hub.order import CONFIG_FILE, Part, parts_of
from zoo_checker.frontends.onnx.model import external_locations, load_proto
from zoo_checker.processes.child import shortened
from zoo_checker.results import Reason, Source
from zoo_checker.sources.case import Case, HubFile, Listing
from zoo_checker.sources.files import WITH_USUAL_WEIGHTS, link_or_copy, walk

logger = logging.getLogger(__name__)

SCHEME = "hf:"
_SAFETENSORS = ".safetensors"
_SPEC = re.compile(r"hf:(?P<repo>[\w.-]+/[\w.-]+)(?:@(?P<revision>[^:]+))?(?::(?P<glob>.+))?")

# huggingface_hub is imported late, since most runs do not need it.


def list_hub(spec: str) -> Listing:
    found = _SPEC.fullmatch(spec)
    if not found:
        raise SetupError(f"-s {spec}: write hf:OWNER/NAME, then @REVISION and :GLOB if you like")
    repo, glob = found["repo"], found["glob"] or "*"
    revision, sizes, is_whole = _files(repo, found["revision"])
    cases = {
        name: onnx_case(
            HubFile(repo, revision, name),
            sum(sizes.get(name + end, 0) for end in WITH_USUAL_WEIGHTS),
        )
        for name in sorted(sizes)
        if name.lower().endswith(".onnx")
    }
    weights = [n for n in sorted(sizes) if n.endswith(_SAFETENSORS) and "/" not in n]
    chosen = [case for name, case in cases.items() if _fits(name, glob)]
    listed, way = list(cases.values()), ""
    if not chosen and any(_fits(name, glob) for name in weights) and CONFIG_FILE in sizes:
        size = sum(sizes[name] for name in weights)
        config = HubFile(repo, revision, CONFIG_FILE)
        chosen = listed = torch_cases(config, _parts(config), size)
        way = f":*{_SAFETENSORS}"
    if not chosen:
        has = ", ".join([*cases, *(weights if CONFIG_FILE in sizes else ())])
        raise SetupError(
            f"-s {spec}: no ONNX file fits, nor safetensors with a {CONFIG_FILE}; "
            f"it has {has or 'none'}"
        )
    source = Source(
        prefix="hf",
        # What the cache lacks has not been removed from the repository.
        origin=f"{'' if is_whole else 'the cache of '}{SCHEME}{repo}{way}",
        revision=revision,
        arguments=("-s", f"{SCHEME}{repo}@{revision}{way}"),
        listing=tuple(case.id for case in listed),
    )
    return Listing(source, tuple(chosen))


def onnx_case(file: HubFile, size: int) -> Case:
    name = f"{file.repo}/{file.name}"
    return Case(id=f"hf/{name[: -len('.onnx')]}", location=SCHEME + name, size=size, hub=file)


def torch_cases(config: HubFile, parts: Sequence[Part], size: int) -> list[Case]:
    repo = config.repo
    return [
        Case(f"hf/{repo}/torch/{part}", SCHEME + repo, size, hub=config, entry=part.value)
        for part in parts
    ]


def _fits(name: str, glob: str) -> bool:
    return fnmatchcase(name, glob) or fnmatchcase(PurePosixPath(name).name, glob)


def _parts(config: HubFile) -> Sequence[Part]:
    try:
        with tempfile.TemporaryDirectory() as folder:
            return parts_of(json.loads(download_from_hub(config, Path(folder)).read_bytes()))
    except (NotChecked, ValueError) as error:
        raise SetupError(
            f"{SCHEME}{config.repo}: its {CONFIG_FILE} is of no use: {error}"
        ) from error


def with_its_weights(
    file: HubFile, model: Path, folder: Path, download: Callable[[HubFile], Path] | None = None
) -> Path:
    """Puts the model and its weights into `folder`, which may outlive the download."""
    for name in external_locations(load_proto(model), Path(file.name)):
        weights = replace(file, name=str(PurePosixPath(file.name).parent / name))
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        # Copied, as onnx refuses to read weights through a link of either kind.
        shutil.copyfile((download or download_from_hub)(weights), folder / name)
    return link_or_copy(model, folder / model.name)


def _files(repo: str, revision: str | None) -> tuple[str, dict[str, int], bool]:
    """The commit, the sizes of its files, and whether those are all."""
    from huggingface_hub import HfApi, errors, snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    # It would warn that we ask it for no file.
    logging.getLogger("huggingface_hub._snapshot_download").setLevel(logging.ERROR)
    try:
        commit = str(HfApi().model_info(repo, revision=revision).sha)
        tree = HfApi().list_repo_tree(repo, recursive=True, revision=commit)
        sizes = {entry.path: getattr(entry, "size", 0) for entry in tree}
        # With no file at all, this notes in the cache which commit the name stands for.
        snapshot_download(repo, revision=revision, ignore_patterns="*")
        return commit, sizes, True
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        raise SetupError(
            f"{SCHEME}{repo}: no such repository or revision, or it needs a token (HF_TOKEN)"
        ) from error
    except Exception as error:  # noqa: BLE001 - its errors are those of whichever client it uses
        why = _why(error)
    try:
        cached = Path(
            snapshot_download(repo, revision=revision, ignore_patterns="*", local_files_only=True)
        )
    except OSError as error:
        raise SetupError(f"{SCHEME}{repo} is not in the cache, and the Hub fails: {why}") from error
    logger.warning("%s%s: checking only what is in the cache (%s)", SCHEME, repo, why)
    return cached.name, {str(f.relative_to(cached)): f.stat().st_size for f in walk(cached)}, False


def download_from_hub(file: HubFile, cache: Path | None = None) -> Path:
    """Into `cache`, else into the user's Hub cache. A file that the latter has is used there."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    if isinstance(
        held := try_to_load_from_cache(file.repo, file.name, revision=file.revision), str
    ):
        return Path(held)
    try:
        return Path(hf_hub_download(file.repo, file.name, revision=file.revision, cache_dir=cache))
    except Exception as error:
        is_gated = isinstance(error, errors.GatedRepoError)
        why = "it is gated; with access to it, set HF_TOKEN" if is_gated else _why(error)
        message = f"cannot download {file.name} of {SCHEME}{file.repo}: {why}"
        raise NotChecked(Reason.DOWNLOAD, message) from error


def _why(error: Exception) -> str:
    return shortened(str(error)) or type(error).__name__
