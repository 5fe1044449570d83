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


def with_operator(signature: str, operator: str) -> str:
    """Sharpens a crash's signature by the operator that the compiler was working on."""
    return f"{signature}, on {operator}"


def broad_signature(signature: str | None) -> str | None:
    """Returns a crash's signature without its operator, which not every build or run names."""
    return signature and re.sub(r"^(\S+ crashed with .*), on [\w.:]+$", r"\1", signature)


def are_one_cause(one: str | None, other: str | None) -> bool:
    """Whether two signatures are equal, or one only adds the operator to the other."""
    return one == other or other == broad_signature(one) or one == broad_signature(other)
