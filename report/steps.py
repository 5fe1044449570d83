"""A released import path."""

from report.analysis.steps import *  # noqa: F403
