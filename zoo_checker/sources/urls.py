"""URLs as they may be shown and stored."""

import re

_GIT_URL = re.compile(r"(?:https?|ssh|git|file)://|[\w.-]+@[\w.-]+:")
_CREDENTIALS = re.compile(r"(https?://)[^/\s]*@")


def is_url(text: str) -> bool:
    return bool(_GIT_URL.match(text))


def without_credentials(text: str) -> str:
    """History is published, so a token in a URL must never reach it."""
    return _CREDENTIALS.sub(r"\1", text)


def repository_name(url: str) -> str:
    return re.split(r"[/:]", url.rstrip("/"))[-1].removesuffix(".git")
