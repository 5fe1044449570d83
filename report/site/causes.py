"""A released import path."""

from report.views.causes import *  # noqa: F403
