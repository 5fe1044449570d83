"""Loads PyTorch, timm and transformers, in a warm process of which each case gets a copy."""

import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

# In a checkout that is not installed, nothing else would find our packages.
sys.path.append(str(Path(__file__).parents[3]))

import_module("zoo_checker.frontends.python.load_torch")
# A case will meet the same fault, and report it.
with suppress(Exception):
    import_module("zoo_checker.frontends.hub.loading").load_libraries()
