"""From what the user typed after `-s` to listings of cases."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from zoo_checker.errors import SetupError
from zoo_checker.results import CaseId, Source, without_credentials
from zoo_checker.sources.builtin import list_builtin
from zoo_checker.sources.case import Case, Listing
from zoo_checker.sources.clones import clone_or_update
from zoo_checker.sources.hub import SCHEME, list_hub
from zoo_checker.sources.local import file_cases, folder_cases
from zoo_checker.sources.modern import MODERN, list_modern
from zoo_checker.sources.smoke import SMOKE
from zoo_checker.sources.urls import is_url, repository_name
from zoo_checker.sources.zoo import WHOLE_ZOO, Zoo, list_zoo

BUILT_IN = ("zoo", WHOLE_ZOO, "ops", "light", "smoke")
_RESERVED_PREFIXES = ("zoo", "ops", "light", "smoke", "hf")
_PREFIXED = re.compile(r"(?P<prefix>[^/=:]+)=(?P<location>.+)")


def list_sources(
    specs: Sequence[str], zoo: Zoo, workdir: Path, *, afresh: bool = False, base: Path = Path()
) -> list[Listing]:
    """Relative paths start from `base`."""
    listings = []
    for spec in dict.fromkeys(specs):
        if spec == "zoo":
            listings += [] if WHOLE_ZOO in specs else [list_zoo(zoo, workdir, afresh=afresh)]
        elif spec == WHOLE_ZOO:
            validated = list_zoo(zoo, workdir, afresh=afresh)
            assert validated.wider
            listings += [replace(validated, wider=None), validated.wider()]
        elif spec == "smoke":
            # With the whole suite asked for as well, smoke adds nothing to it.
            listings += [_smoke(suite, workdir) for suite in ("ops", "light") if suite not in specs]
        elif spec == MODERN and not (base / spec).exists():
            listings.append(list_modern())
        elif spec.startswith(SCHEME):
            listings.append(list_hub(spec))
        elif spec in BUILT_IN:
            listings.append(list_builtin(spec, workdir))
        else:
            listings.append(_users_source(spec, base, workdir, afresh))
    _refuse_duplicates(listings)
    return listings


def _smoke(suite: str, workdir: Path) -> Listing:
    whole = list_builtin(suite, workdir)
    return Listing(whole.source, tuple(case for case in whole.cases if case.id in SMOKE))


def _users_source(spec: str, base: Path, workdir: Path, afresh: bool) -> Listing:
    prefixed = None if os.path.lexists(base / spec) else _PREFIXED.fullmatch(spec)
    given, location = prefixed.groups() if prefixed else (None, spec)
    if location in BUILT_IN or (given and location.startswith(SCHEME)):
        raise SetupError(f"-s {spec}: a built-in source keeps its prefix (a folder: ./{location})")
    revision = None
    if is_url(location):
        origin, name = without_credentials(location), repository_name(location)
        prefix = _usable_prefix(given or name, origin)
        clone = clone_or_update(location, workdir, afresh=afresh, lfs_content=True)
        cases, revision = folder_cases(clone.folder, name, prefix), clone.revision
    else:
        # Links stay unresolved: an id comes from the name that the user sees.
        path = Path(os.path.normpath(base.absolute() / Path(location).expanduser()))
        origin = str(path)
        if path.is_dir():
            prefix = _usable_prefix(given or path.name, location)
            cases = folder_cases(path, path.name, prefix)
        elif path.is_file():
            prefix = _usable_prefix(given or "local", location)
            cases = file_cases(path, prefix)
        else:
            raise SetupError(
                f"-s {location}: no such file or folder, not a git URL, "
                f"and not one of {', '.join((*BUILT_IN, MODERN))}"
            )
    source = Source(
        prefix=prefix,
        origin=origin,
        revision=revision,
        arguments=("-s", f"{prefix}={origin}"),
        listing=tuple(case.id for case in cases),
    )
    return Listing(source, cases)


def _usable_prefix(prefix: str, location: str) -> str:
    if prefix in _RESERVED_PREFIXES or not prefix:
        hint = ", or use --zoo for a checkout of the model zoo" if prefix == "zoo" else ""
        raise SetupError(
            f"the prefix {prefix!r} is reserved; choose another with -s PREFIX={location}{hint}"
        )
    return prefix


def _refuse_duplicates(listings: Sequence[Listing]) -> None:
    seen: dict[CaseId, Case] = {}
    for listing in listings:
        for case in listing.cases:
            if earlier := seen.get(case.id):
                raise SetupError(
                    f"two cases would be called {case.id}: {earlier.path} and {case.path}. "
                    "Rename one, or give each source a prefix with -s PREFIX=SOURCE"
                )
            seen[case.id] = case
