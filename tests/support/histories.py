"""Runs made up for the tests of history, diff and site."""

from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from report.history.store import History
from zoo_checker.results import (
    FORMAT,
    Cause,
    Config,
    Host,
    Reason,
    Result,
    Run,
    Source,
    Stage,
    Status,
    Toolchain,
    Verified,
    text_id,
)

START = datetime(2026, 3, 1, tzinfo=UTC)
HOST = Host(system="Linux", machine="x86_64", cpu="usual", cores=4, memory=2**34, jobs=4)
TEXTS = {}


def stored(text):
    TEXTS[text_id(text)] = text
    return text_id(text)


def _failure(stage, cause, signature, **fields):
    log = stored(f"$ iree-compile model.mlir\nmodel.mlir:1:1: error: {signature}\n")
    commands = stored("iree-compile model.mlir -o model.vmfb\n")
    fields |= {"stage": stage, "cause": cause, "signature": signature}
    return Result(case="", status=Status.FAILED, log=log, commands=commands, **fields)


PASS = Result(case="", status=Status.PASSED, stage=Stage.VERIFY, verified=Verified.VALUES)
COMPILED = Result(case="", status=Status.PASSED, stage=Stage.COMPILE)
DIAGNOSTIC = _failure(Stage.COMPILE, Cause.DIAGNOSTIC, "cannot lower onnx.Foo")
OTHER_DIAGNOSTIC = _failure(Stage.COMPILE, Cause.DIAGNOSTIC, "cannot lower onnx.Bar")
RUN_DIAGNOSTIC = _failure(Stage.RUN, Cause.DIAGNOSTIC, "INVALID_ARGUMENT; shape")
CRASH = _failure(Stage.COMPILE, Cause.CRASH, "iree-compile crashed with SIGSEGV", signal="SIGSEGV")
CRASH_ON_FOO = replace(CRASH, signature=f"{CRASH.signature}, on onnx.Foo")
CRASH_ON_BAR = replace(CRASH, signature=f"{CRASH.signature}, on onnx.Bar")
WRONG = _failure(Stage.VERIFY, Cause.MISMATCH, "wrong values from Foo")
TIMEOUT = _failure(Stage.COMPILE, Cause.TIMEOUT, "iree-compile timed out")
MEMORY = _failure(Stage.COMPILE, Cause.MEMORY, "iree-compile ran out of memory")
SKIP = Result(case="", status=Status.SKIPPED, reason=Reason.INT8, message="int8")
ERROR = Result(case="", status=Status.ERROR, reason=Reason.DOWNLOAD, message="HTTP 503")
FLAKY = replace(DIAGNOSTIC, flaky=True)


def night(number, results, *, build=None, listing=None, origin="here", name="cpu", **fields):
    """Night `number`, with that night's compiler unless `build` names another's.

    Cases without a prefix get "s/". By default the source lists exactly the cases given.
    """

    def case_id(case):
        return case if "/" in case else f"s/{case}"

    build = number if build is None else build
    date = START + timedelta(days=build)
    toolchain = Toolchain(
        version="3.14.0",
        build=f"3.14.0rc{date:%Y%m%d}",
        commit=f"{build + 1:x}".ljust(40, "f"),
        date=date,
    )
    listed = tuple(map(case_id, results if listing is None else listing))
    run = Run(
        format=FORMAT,
        id=f"{name}-{number}",
        started=START + timedelta(days=number, hours=3),
        config=Config(name=name),
        toolchain=toolchain,
        sources=(Source(prefix="s", origin=origin, arguments=("-s", "s"), listing=listed),),
        results=[replace(result, case=case_id(case)) for case, result in results.items()],
    )
    return replace(run, **fields)


def history_of(folder, *runs):
    history = History(folder)
    for run in runs:
        history.append(run, TEXTS.__getitem__)
    return history
