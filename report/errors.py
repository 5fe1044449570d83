"""The error that reporting raises."""


class ReportError(Exception):
    """History or an output cannot be read or written. The message is for the user."""
