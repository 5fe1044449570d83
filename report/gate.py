"""A released import path."""

from report.analysis.gate import *  # noqa: F403
