"""A released import path."""

from report.views.folding import *  # noqa: F403
