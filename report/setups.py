"""A released import path."""

from report.analysis.setups import *  # noqa: F403
