"""A released import path."""

from report.views.tracks import *  # noqa: F403
