"""Fails if a name, an argument or a flag of the last release is gone. `make lint` runs it."""

import json
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path

import griffe
from griffe import BreakageKind

RELEASE = "e7f1b55"
ROOT = Path(__file__).parents[1]
# From the lowest layer, so that griffe knows a base class when it meets a subclass.
PACKAGES = ("zoo_checker", "report", "zoo_app", "zoo_cli", "zoo_runner")
PRINT_FLAGS = """
import json
from zoo_cli.main import COMMANDS
print(json.dumps([f"{n} {o}" for n, c in COMMANDS.items() for p in c.params for o in p.opts]))
"""


def load(folder):
    loader = griffe.GriffeLoader(search_paths=[folder], allow_inspection=False)
    there = [name for name in PACKAGES if list(Path(folder).glob(f"{name}*"))]
    loaded = {name: loader.load(name, try_relative_path=False) for name in there}
    loader.resolve_aliases(implicit=True, external=False)
    for package in loaded.values():
        follow_renames(package)
    return loaded


def follow_renames(module):
    """Makes griffe take `Old = New` for the alias that it is."""
    for name, member in list(module.members.items()):
        if member.is_alias:
            continue
        if member.is_module:
            follow_renames(member)
        elif member.is_attribute and isinstance(member.value, griffe.ExprName):
            target = member.value.canonical_path
            if target.startswith(PACKAGES):
                module.members[name] = griffe.Alias(name, target, parent=module)
                module.members[name].public = member.is_public


def is_real(found):
    """griffe reads source text, and so reports some changes that no caller can see."""
    if found.kind is BreakageKind.ATTRIBUTE_CHANGED_VALUE:
        return False
    if found.kind is BreakageKind.PARAMETER_CHANGED_DEFAULT:
        return not isinstance(found.new_value.default, griffe.ExprCall)
    if found.kind is BreakageKind.CLASS_REMOVED_BASE:
        ancestors = {kind.__name__ for kind in pkgutil.resolve_name(found.obj.path).__mro__}
        return not ancestors.issuperset(base.canonical_name for base in found.old_value)
    if found.kind is BreakageKind.OBJECT_REMOVED and found.obj.parent.is_class:
        # It may be inherited from a class of the standard library.
        bases = pkgutil.resolve_name(found.obj.parent.path).__mro__[:-1]
        return not any(found.obj.name in vars(base) for base in bases)
    # A command is called through its flags, and not through its function's parameters.
    decorators = getattr(found.obj, "decorators", ())
    is_command = any(one.callable_path == "click.command" for one in decorators)
    return not (is_command and found.kind.name.startswith("PARAMETER"))


def flags_in(folder):
    printed = subprocess.check_output([sys.executable, "-c", PRINT_FLAGS], cwd=folder)
    return set(json.loads(printed))


def breaks(released, ours):
    new = load(ours)
    for name, old in load(released).items():
        found = griffe.find_breaking_changes(old, new[name])
        yield from (one.explain() for one in found if is_real(one))
    yield from (f"{flag}: flag was removed" for flag in flags_in(released) - flags_in(ours))


def git(*arguments):
    return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, check=False)


def main():
    archive = git("archive", RELEASE)
    if archive.returncode and git("rev-parse", "--is-shallow-repository").stdout == b"true\n":
        print(f"Not compared with {RELEASE}, which this shallow clone lacks.")
        return 0
    if archive.returncode:
        return archive.stderr.decode()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        return "\n".join(breaks(folder, ROOT)) or 0


if __name__ == "__main__":
    sys.exit(main())
