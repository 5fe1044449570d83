"""A small history with something of everything that the site shows."""

from datetime import timedelta

from msgspec.structs import replace

from tests.support.histories import (
    COMPILED,
    CRASH,
    DIAGNOSTIC,
    ERROR,
    OTHER_DIAGNOSTIC,
    PASS,
    SKIP,
    START,
    WRONG,
    night,
    stored,
)
from zoo_checker.results import Mismatch, Reason, Stage, Target, WrongElement

NOW = START + timedelta(days=5, hours=9)
MARKUP = '</script><img src=x onerror=alert(1)><b>"&amp;{{7*7}}'
HOSTILE_CASE = f"=<i>é;=2+2/../{MARKUP}#?%41"
HOSTILE = replace(
    DIAGNOSTIC,
    signature=f"@{MARKUP}",
    message=MARKUP,
    log=stored(f"\x1b[31m{MARKUP}\x00"),
    operators=(MARKUP,),
)
MISMATCH = Mismatch(
    data_set="test_data_set_0",
    output="y",
    aspect="values",
    summary="1 of 4 elements differ",
    max_abs_error=0.5,
    max_rel_error=0.25,
    matching_share=0.75,
    worst=(WrongElement((1, 0), "2.0", "2.5"),),
    passing_atol=0.499,
)
TIMELINES = {
    "ops/steady": (("Add",), [PASS] * 6),
    "ops/refused": (("Foo",), [PASS] * 5 + [DIAGNOSTIC]),
    "ops/refused_too": (("Foo",), [PASS] * 5 + [DIAGNOSTIC]),
    "ops/wrong": (("Det",), [PASS] * 4 + [ERROR, replace(WRONG, mismatch=MISMATCH)]),
    "ops/saturday": (("Add", "Det"), [PASS] * 2 + [CRASH] * 4),
    "ops/mended": (("Bar",), [OTHER_DIAGNOSTIC] * 5 + [PASS]),
    "ops/hopeless": (("Foo",), [DIAGNOSTIC] * 6),
    "zoo/net": (("Add", "Bar"), [PASS] * 5 + [ERROR]),
    "zoo/net-int8": ((), [SKIP] * 6),
    "zoo/late": (("Add",), [None] * 4 + [PASS] * 2),
    "zoo/retired": (("Old",), [PASS] * 4 + [None] * 2),
    HOSTILE_CASE: ((MARKUP,), [replace(PASS, operators=(MARKUP,))] * 5 + [HOSTILE]),
}
CPU = Target(backend="llvm-cpu", chip="generic", device="local-sync", compile_flags=("-O0",))
ROCM = Target(backend="rocm", chip="gfx942", compile_flags=("--rocm",))


def _cpu_night(number):
    results = {}
    for case, (operators, timeline) in TIMELINES.items():
        if result := timeline[number]:
            results[case] = replace(result, operators=operators)
        if result is PASS:
            seconds = {Stage.COMPILE: 1.0 + number if case == "ops/steady" else 1.0}
            figures = {
                "seconds": seconds,
                "module_bytes": 9000 + 100 * number,
                "max_abs_error": 1e-7,
            }
            figures["compile_cpu_seconds"] = seconds[Stage.COMPILE]
            results[case] = replace(results[case], **figures)
    listing = list(results)
    if number == 3:
        results = {"ops/steady": results["ops/steady"]}
    run = night(number, results, listing=listing, target=CPU)
    return replace(run, toolchain=replace(run.toolchain, author=MARKUP, message=MARKUP))


def sample_runs():
    interrupted = replace(ERROR, reason=Reason.INTERRUPTED)
    on_rocm = {"ops/steady": COMPILED, "ops/mended": DIAGNOSTIC, "ops/refused": interrupted}
    return [
        *map(_cpu_night, range(6)),
        night(5, on_rocm, name="rocm.compile-only", target=ROCM, complete=False),
        night(0, {"ops/steady": PASS}, name="abandoned", target=CPU),
    ]
