"""Finds a configuration by what the user typed, reads it, and brings it up to date."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from zoo_checker.config.configuration import PASSES, Configuration
from zoo_checker.config.iree_file import read_iree_file, updated_iree_file
from zoo_checker.config.toml_file import read_toml
from zoo_checker.config.toml_update import updated_toml
from zoo_checker.errors import SetupError
from zoo_checker.results import CaseId, Result

READY = Path(__file__).with_name("ready")
_OWN = Path("configs")
_MAX_BYTES = 8 << 20


def read_typed_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise SetupError(f"{path} is larger than the limit of {_MAX_BYTES >> 20} MiB")
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise SetupError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def load_configuration(given: str) -> Configuration:
    """By its path; or by its name, in configs/ or else among the ready ones."""
    places = (Path(given), _OWN / f"{given}.toml", READY / f"{given}.toml")
    path = next((place for place in places if place.exists() and not place.is_dir()), None)
    if path is None:
        ready = ", ".join(sorted(file.stem for file in READY.glob("*.toml")))
        raise SetupError(f"--config {given}: no such file, and not one of the ready ones: {ready}")
    return replace(parse_configuration(read_typed_file(path), path), given_as=given)


def parse_configuration(text: str, path: Path) -> Configuration:
    if not text.strip():
        raise SetupError(f"{path} is empty")
    try:
        return (read_iree_file if _is_json(path) else read_toml)(text, path)
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{path}: {error}") from error


def outdated_by(config: Configuration, results: Sequence[Result]) -> list[Result]:
    """The verdicts that the configuration does not foretell, be it strict or not."""
    judged = (
        structs.replace(r, expected=config.expectation_for(r.case) or PASSES) for r in results
    )
    return [result for result in judged if result.breaks_expectation]


def updated_text(path: Path, results: Sequence[Result], listed: Mapping[CaseId, Path]) -> str:
    """The file is read anew, since someone may have edited it during the run."""
    original = read_typed_file(path)
    config = parse_configuration(original, path)
    outdated = outdated_by(config, results)
    if not outdated:
        return original
    text = original.replace("\r\n", "\n")
    if _is_json(path):
        text = updated_iree_file(text, outdated, listed)
    else:
        text = updated_toml(text, config, outdated, list(listed))
    return text.replace("\n", "\r\n") if "\r\n" in original else text


def _is_json(path: Path) -> bool:
    return path.suffix.lower() in (".json", ".json5", ".jsonc")
