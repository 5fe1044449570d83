"""Finds the frontend for a file."""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path

from zoo_checker import frontends
from zoo_checker.frontends.model import Frontend


@cache
def by_suffix() -> dict[str, Frontend]:
    packages = (found.name for found in pkgutil.iter_modules(frontends.__path__) if found.ispkg)
    known = (import_module(f"{frontends.__name__}.{name}.frontend").FRONTEND for name in packages)
    return {suffix: frontend for frontend in known for suffix in frontend.suffixes}


def frontend_for(path: Path) -> Frontend | None:
    return by_suffix().get(path.suffix.lower())
