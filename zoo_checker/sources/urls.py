"""The URLs of git repositories."""

import re

_GIT_URL = re.compile(r"(?:https?|ssh|git|file)://|[\w.-]+@[\w.-]+:")


def is_url(text: str) -> bool:
    return bool(_GIT_URL.match(text))


def repository_name(url: str) -> str:
    return re.split(r"[/:]", url.rstrip("/"))[-1].removesuffix(".git")
