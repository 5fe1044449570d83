"""A released import path."""

from report.views.run_figures import *  # noqa: F403
