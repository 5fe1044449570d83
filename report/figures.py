"""A released import path."""

from report.analysis.figures import *  # noqa: F403
