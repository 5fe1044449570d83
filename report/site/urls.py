"""Where each thing lives in the site. People bookmark these, so they do not change."""

import hashlib
import re
from functools import lru_cache
from urllib.parse import quote, urlencode

from report.links import commit_range_url as commit_range_url
from report.links import commit_url as commit_url
from report.links import repository_url as repository_url
from zoo_checker.results import CaseId, RunHeader, TextId, without_credentials

_PLAIN = re.compile(r"[a-z0-9][a-z0-9_.-]*(/[a-z0-9_.-]+)*")
_MAX_SLUG = 120


@lru_cache(maxsize=4096)
def slug(name: str) -> str:
    """A file name of its own for any text, also where file systems ignore case."""
    if len(name) <= _MAX_SLUG and _PLAIN.fullmatch(name):
        return name.replace("/", "~")
    readable = re.sub(r"[^a-z0-9_~]+", "-", name.lower().replace("/", "~")).strip("-~")
    return f"{readable[:_MAX_SLUG] or 'x'}~~{hashlib.sha256(name.encode()).hexdigest()[:10]}"


def folder_url(address: str) -> str:
    """Returns the address of the site's folder, in a form that is safe in Markdown too."""
    return (
        quote(without_credentials(address).removesuffix("/index.html").rstrip("/"), safe="%:/@[]~")
        + "/"
    )


def case_url(case: CaseId) -> str:
    return f"cases/{slug(case)}.html"


def run_url(run: RunHeader) -> str:
    return f"runs/{slug(run.id)}.html"


def run_list_url(series: str, positions: range) -> str:
    return f"runs/{slug(series)}~runs~{positions.start + 1}.html"


def operator_url(operator: str) -> str:
    return f"operators/{slug(operator)}.html"


def log_url(log: TextId) -> str:
    return f"logs/{log}.txt"


def badge_url(series: str, suffix: str) -> str:
    return f"badges/{slug(series)}.{suffix}"


def compare_url(first: RunHeader, second: RunHeader) -> str:
    return f"compare.html?{urlencode({'a': first.id, 'b': second.id})}"


def cases_url(**filters: str) -> str:
    return f"cases.html?{urlencode(filters)}"
