"""A released import path."""

from report.views.series import *  # noqa: F403
