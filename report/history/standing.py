"""A released import path."""

from report.analysis.standing import *  # noqa: F403
