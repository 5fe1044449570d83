"""Runs as JUnit XML: a suite for each configuration, a test for each case."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from report.exports.judged import Judged
from report.repeating import repeat_command, source_arguments
from report.wording import (
    attempts_words,
    build_name,
    excerpt,
    expectation_words,
    outcome,
    outcome_and,
    printable,
)
from zoo_checker.results import Result, Status

_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}
# Viewers refuse files of some megabytes, and a night has a thousand failures.
_LOG_HEAD, _LOG_TAIL = 3000, 1000


def encode_junit(runs: Sequence[Judged]) -> bytes:
    root = Element("testsuites", name="zoo-runner")
    root.extend([_suite(judged) for judged in runs])
    for key in ("tests", "failures", "errors"):
        root.set(key, str(sum(int(suite.attrib[key]) for suite in root)))
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _suite(judged: Judged) -> Element:
    run, sources = judged.run, source_arguments(judged.run)
    suite = Element("testsuite", name=run.config.name, timestamp=f"{run.started:%Y-%m-%dT%H:%M:%S}")
    properties = SubElement(suite, "properties")
    SubElement(properties, "property", name="compiler", value=printable(build_name(run.toolchain)))
    for result in run.results:
        test = SubElement(
            suite,
            "testcase",
            classname=printable(f"{run.config.name}.{result.case.partition('/')[0]}"),
            name=printable(result.case),
            time=f"{sum(result.seconds.values()):.3f}",
        )
        if tag := _tag(result):
            detail = SubElement(test, tag, message=printable(_message(result)))
            if tag != "skipped":
                kind = "reference-suspect" if result.reference_suspect else result.cause
                detail.set("type", kind or result.reason or "unexpected-pass")
                log = judged.read_text(result.log) if result.log else ""
                repeat = repeat_command(run, sources.get(result.case, ()), result.case)
                lines = [*excerpt(log, _LOG_HEAD, _LOG_TAIL).splitlines(), f"repeat: {repeat}"]
                detail.text = "\n".join(map(printable, lines))
        elif outcome(result) != Status.PASSED:
            SubElement(test, "system-out").text = outcome(result)
    suite.set("tests", str(len(run.results)))
    suite.attrib |= {key: str(len(suite.findall(f"testcase/{t}"))) for key, t in _COUNTS.items()}
    suite.set("time", f"{sum(sum(result.seconds.values()) for result in run.results):.3f}")
    return suite


def _tag(result: Result) -> str | None:
    """What must not fail a job, yet did not pass, is skipped, as pytest has expected failures."""
    if result.flaky or result.fails_as_expected or result.status is Status.SKIPPED:
        return "skipped"
    if result.status is Status.FAILED or result.breaks_expectation:
        return "failure"
    return "error" if result.status is Status.ERROR else None


def _message(result: Result) -> str:
    detail = attempts_words(result) if result.flaky else result.signature or result.message
    expected = expectation_words(result.expected) if result.expected else None
    return "; ".join(filter(None, [outcome_and(result, detail), expected]))
