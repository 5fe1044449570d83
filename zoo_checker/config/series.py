"""Names the series that a run belongs to. Stored histories depend on these names staying put."""

import hashlib
import json
import re
from collections.abc import Sequence

from zoo_checker.config.settings import Settings
from zoo_checker.errors import SetupError
from zoo_checker.results import COMPILE_ONLY, Config, Target

_VALID_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,79}")
_SLUGS = {"llvm-cpu": "cpu", "vulkan-spirv": "vulkan", "metal-spirv": "metal"}


def check_name(name: str) -> None:
    if not _VALID_NAME.fullmatch(name):
        raise SetupError(
            f"{name!r} cannot name a configuration, which is also a folder: use up to 80 letters, "
            "digits and . _ + -, starting with a letter or digit"
        )
    if name.endswith(COMPILE_ONLY):
        raise SetupError(f"{name!r}: leave out {COMPILE_ONLY}, which -C adds by itself")


def series_config(settings: Settings, target: Target, also: Sequence[str] = ()) -> Config:
    """`also` is the part of the route that the settings' name does not stand for."""
    parts = (
        (settings.name, *also)
        if settings.name
        else (_derived_name(settings, target.backend), *settings.route)
    )
    name = "-".join(parts)
    return Config(
        name=name if target.device else name + COMPILE_ONLY,
        compile_args=settings.compile_args,
        run_args=settings.run_args,
        device=settings.device,
        static=settings.static,
        route=settings.route,
    )


def _derived_name(settings: Settings, backend: str) -> str:
    slug = _SLUGS.get(backend) or re.sub(r"[^a-z0-9]+", "-", backend.lower()).strip("-")
    if not settings.has_flags and not settings.static:
        return slug
    given = [settings.compile_args, settings.run_args, settings.device, settings.static]
    digest = hashlib.sha256(json.dumps(given).encode()).hexdigest()[:8]
    return f"{slug}-static-{digest}" if settings.static else f"{slug}-{digest}"
