"""The Jinja2 environment: escaping always on, and the helpers that templates may call."""

import re
from collections.abc import Callable, Mapping, MutableMapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any
from zlib import crc32

import jinja2
import msgspec
from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup

from report import wording
from report.news import count_rows, leading_groups
from report.quantities import cost_words, quantity, ratio_words, step_title, step_words
from report.site import urls
from report.views import findings, layers
from zoo_checker.results import Cause, Result, RunHeader

# Illegal in XML and invisible in HTML, or able to reorder the text around them.
_UNSHOWABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*m")


class _Compiled(FileSystemBytecodeCache):
    """In the user's own temporary folder, as compiling is most of what a small site costs."""

    def __init__(self) -> None:
        # Jinja notices a change of a template, but not of the options in this file.
        options = crc32(Path(__file__).read_bytes())
        super().__init__(pattern=f"zoo-runner-{jinja2.__version__}-{options:x}-%s")

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def _compiled() -> _Compiled | None:
    with suppress(OSError, RuntimeError):
        return _Compiled()
    return None


class _Environment(Environment):
    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """A plain dict: going through Jinja's chain of them is a tenth of a small page's cost."""
        return {**self.globals, **(d or {})}


def compile_templates() -> None:
    jinja = environment("", {})
    for name in jinja.list_templates(extensions=("html", "xml")):
        jinja.get_template(name)


def environment(root: str, shared: Mapping[str, object]) -> Environment:
    """For the pages from which `root` leads to the top of the site."""

    def rooted(make_url: Callable[..., str]) -> Callable[..., str]:
        return lambda *arguments, **named: root + make_url(*arguments, **named)

    jinja = _Environment(
        loader=PackageLoader("site_templates", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_compiled(),
        finalize=_showable,
    )
    jinja.policies["json.dumps_function"] = lambda value: msgspec.json.encode(value).decode()
    jinja.policies["json.dumps_kwargs"] = {}
    local_urls = (
        urls.badge_url,
        urls.case_url,
        urls.cases_url,
        urls.compare_url,
        urls.log_url,
        urls.operator_url,
        urls.run_list_url,
        urls.run_url,
    )
    helpers: tuple[Callable[..., object], ...] = (
        urls.commit_range_url,
        urls.commit_url,
        urls.slug,
        wording.attempts_words,
        wording.baseline_name,
        wording.basis_words,
        wording.besides_iree,
        wording.range_words,
        wording.build_name,
        wording.count_parts,
        wording.count_words,
        wording.counted,
        wording.expectation_words,
        wording.mismatch_figures,
        wording.no_causes,
        wording.outcome,
        wording.second_opinion_words,
        wording.target_name,
        findings.blocker_place,
        findings.blockers_sentence,
        findings.forecast_sentence,
        layers.error_words,
        layers.layers_chart,
        layers.layers_sentence,
        age,
        count_rows,
        is_web_address,
        leading_groups,
        quantity,
        cost_words,
        ratio_words,
        step_title,
        step_words,
        tone,
    )
    jinja.globals.update(shared, root=root, meanings=wording.MEANINGS, layers_legend=layers.LEGEND)
    jinja.globals.update({function.__name__: rooted(function) for function in local_urls})
    jinja.globals.update({function.__name__: function for function in helpers})
    jinja.filters.update(day=day, minute=minute, thousands="{:,}".format)
    return jinja


def tone(result: Result | None) -> str:
    if result is None:
        return "absent"
    if result.flaky:
        return "flaky"
    if result.reference_suspect:
        return "suspect"
    return "failed severe" if result.cause in (Cause.MISMATCH, Cause.CRASH) else result.status.value


def is_web_address(link: str | None) -> bool:
    """History is a file that anyone may have edited, and a `javascript:` link would run."""
    return bool(link and link.startswith(("https://", "http://")))


def age(since: RunHeader, now: RunHeader) -> str:
    """By the compilers' dates, so that a rendering does not depend on when it is made."""
    days = (now.order[0].date() - since.order[0].date()).days
    return wording.counted(days, "day") if days > 0 else "new"


def day(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d}"


def minute(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def _showable(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup) and not value.isprintable():
        return _UNSHOWABLE.sub("\ufffd", _COLOUR_CODES.sub("", value))
    return value
