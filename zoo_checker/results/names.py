"""The names of cases, texts, runs and origins."""

import hashlib
import re
from datetime import datetime
from typing import Annotated

from msgspec import Meta

CaseId = str
# Becomes part of a file name, so a history file may hold nothing else here.
TextId = Annotated[str, Meta(pattern=r"^[0-9a-f]{20}\Z")]


def text_id(text: str) -> TextId:
    """The name under which a log or a list of commands is stored."""
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def run_id(started: datetime, unique: str) -> str:
    return f"{started:%Y%m%d-%H%M%S}-{unique}"


def without_credentials(text: str) -> str:
    """History is published, so a token in a URL must never reach it. ssh's user name is none."""
    return re.sub(r"(?<=://)(?<!ssh://)[^/\s]*@", "", text)
