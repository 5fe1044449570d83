"""A released import path."""

from zoo_checker.execution.case_runner import CaseRunner

Station = CaseRunner
