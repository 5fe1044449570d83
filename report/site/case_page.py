"""A released import path."""

from report.views.case_page import *  # noqa: F403
