"""A released import path."""

from report.views.overview import *  # noqa: F403
