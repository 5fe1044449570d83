"""A released import path."""

from report.analysis.forms import *  # noqa: F403
