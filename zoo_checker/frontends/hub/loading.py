"""Downloads and loads a repository's model: from safetensors only, and never with its own code."""

import json
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock, patch

import torch
from huggingface_hub import constants, errors, snapshot_download

from zoo_checker.frontends.hub.order import CANNOT_DOWNLOAD, CONFIG_FILE, UNSUPPORTED, Order

_WEIGHTS, _INDEX = "model.safetensors", "model.safetensors.index.json"
_WANTED = ("*.json", "*.txt", "*.model", "*.spm", _WEIGHTS, "model-*-of-*.safetensors")
_TORCHVISION = (
    "datasets",
    "models",
    "models.feature_extraction",
    "ops",
    "ops.misc",
    "transforms",
    "transforms.functional",
)


class Refusal(SystemExit):
    def __init__(self, status: int, message: str) -> None:
        print(message)
        super().__init__(status)


def download(order: Order) -> Path:
    """Returns the folder of the commit. What the user's Hub cache holds is used there."""
    which: dict[str, Any] = {"revision": order.revision, "ignore_patterns": "*/*"}
    which["allow_patterns"] = list(_WANTED)
    with suppress(OSError):
        held = Path(snapshot_download(order.repo, **which, local_files_only=True))
        if (held / CONFIG_FILE).exists() and _has_weights(held):
            # The rest is small, and offline it is all that there is.
            return Path(snapshot_download(order.repo, **which))
    try:
        folder = Path(snapshot_download(order.repo, **which, cache_dir=order.downloads))
    except (errors.GatedRepoError, errors.RepositoryNotFoundError) as error:
        why = "is gated" if isinstance(error, errors.GatedRepoError) else "is missing or private"
        message = f"{order.repo} {why}; with access to it, set HF_TOKEN"
        raise Refusal(CANNOT_DOWNLOAD, message) from error
    except Exception as error:
        message = f"cannot download {order.repo}: {' '.join(str(error).split())}"
        raise Refusal(CANNOT_DOWNLOAD, message) from error
    if not ((folder / CONFIG_FILE).exists() and _has_weights(folder)):
        raise Refusal(CANNOT_DOWNLOAD, f"got no {CONFIG_FILE} and {_WEIGHTS} from {order.repo}")
    return folder


def _has_weights(folder: Path) -> bool:
    if not (folder / _INDEX).exists():
        return (folder / _WEIGHTS).exists()
    shards = json.loads((folder / _INDEX).read_bytes())["weight_map"].values()
    return all((folder / shard).exists() for shard in shards)


def load_libraries() -> None:
    """Imports timm and transformers, so that they use neither torchvision nor downloaded kernels.

    torchvision works only beside one build of PyTorch, and with it processors resize otherwise.
    """
    names = ["torchvision", *(f"torchvision.{module}" for module in _TORCHVISION)]
    # timm imports it for training and for loading pictures, and its models do not use it.
    stand_in = MagicMock(FrozenBatchNorm2d=type("FrozenBatchNorm2d", (torch.nn.Module,), {}))
    sys.modules.update(dict.fromkeys(names, stand_in))
    import_module("timm")
    sys.modules.update(dict.fromkeys([*names, "kernels"]))  # type: ignore[arg-type]
    # transformers takes timm for missing if torchvision is, and remembers what it once found.
    checks = import_module("transformers.utils.import_utils")
    with suppress(AttributeError), patch.object(checks, "is_torchvision_available", lambda: True):
        checks.is_timm_available.cache_clear()
        checks.is_timm_available()
    for module in ("modeling_utils", "models.auto.processing_auto"):
        import_module(f"transformers.{module}")


def load(folder: Path) -> Any:
    config = json.loads((folder / CONFIG_FILE).read_bytes())
    # A configuration may name a backbone to download.
    constants.HF_HUB_OFFLINE = True
    is_timm = "architecture" in config and "architectures" not in config
    return (_load_timm if is_timm else _load_transformers)(folder, config).eval()


def _load_timm(folder: Path, config: dict[str, Any]) -> Any:
    import timm
    from safetensors.torch import load_file

    name = config["architecture"]
    if ":" in name or not timm.is_model(name):
        raise Refusal(UNSUPPORTED, f"timm {timm.__version__} has no architecture {name!r}")
    arguments: dict[str, Any] = {
        k: config[k] for k in ("num_classes", "global_pool") if k in config
    }
    arguments |= config.get("model_args", {})
    arguments |= {"pretrained": False, "checkpoint_path": None}
    model = timm.create_model(name, **arguments)
    model.load_state_dict(load_file(folder / _WEIGHTS))
    model.pretrained_cfg = model.pretrained_cfg | config.get("pretrained_cfg", {})
    return model


def _load_transformers(folder: Path, config: dict[str, Any]) -> Any:
    import transformers

    transformers.utils.logging.disable_progress_bar()
    name = str(next(iter(config.get("architectures") or ()), "(none is named)"))
    kind: Any = getattr(transformers, name, None)
    if transformers.PreTrainedModel not in getattr(kind, "__mro__", ()):
        own = ", and the repository's own code is never run" if "auto_map" in config else ""
        version = transformers.__version__
        raise Refusal(UNSUPPORTED, f"transformers {version} has no architecture {name!r}{own}")
    return kind.from_pretrained(
        folder,
        dtype=torch.float32,
        use_safetensors=True,
        trust_remote_code=False,
        use_kernels=False,
    )
