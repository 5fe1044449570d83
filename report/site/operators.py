"""A released import path."""

from report.views.operators import *  # noqa: F403
