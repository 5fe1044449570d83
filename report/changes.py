"""A released import path."""

from report.analysis.changes import *  # noqa: F403
