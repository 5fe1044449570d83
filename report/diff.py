"""A released import path."""

from report.analysis.diff import *  # noqa: F403
