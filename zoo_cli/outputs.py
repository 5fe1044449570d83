"""A released import path. The code is in zoo_app/outputs.py."""

from zoo_app.outputs import *  # noqa: F403
