"""`compare.py N` judges what iree-run-module wrote for data set N, as expected.json says.

Floats match if |actual - expected| <= atol + rtol * |expected|. NaN matches NaN.
The elements that the file "undefined" marks, where ONNX defines no answer, are not compared.

An output with "rounding" may miss that by as much as rounding moves the reference: each element by
what the file "elements" holds for it, and all together by "norm". If that bound is "too_wide" to
rule out a fault, the exit status is 3. So it is if an output misses its "atol_beyond_doubt", which
it has where zeros would pass, or if an answer to inputs that Zoo Runner chose is within
"atol_of_a_fault".
"""

from __future__ import annotations

import cmath
import json
import math
import re
import struct
import sys
from itertools import repeat
from pathlib import Path
from typing import Any

SHOWN = 5
CANNOT_TELL = 3


def values(path: str, output: dict[str, Any]) -> list[Any]:
    raw, code = Path(path).read_bytes(), output["code"]
    if code == "bf16":
        raw, code = b"".join(b"\0\0" + raw[n : n + 2] for n in range(0, len(raw), 2)), "f"
    if code == "nibbles":
        halves = [half for byte in raw for half in (byte & 15, byte >> 4)]
        return [output["table"][half] for half in halves[: output["count"]]]
    if code == "table":
        return [output["table"][byte] for byte in raw]
    rows = struct.iter_unpack(f"<{code}", raw)
    return [row[0] if len(row) == 1 else complex(*row) for row in rows]


def matches(actual: Any, expected: Any, output: dict[str, Any]) -> bool:
    if isinstance(expected, int):
        return bool(abs(actual - expected) <= output["integer"])
    if cmath.isfinite(actual) and cmath.isfinite(expected):
        return bool(abs(actual - expected) <= output["atol"] + output["rtol"] * abs(expected))
    parts = ((actual.real, expected.real), (actual.imag, expected.imag))
    return all(a == b or (cmath.isnan(a) and cmath.isnan(b)) for a, b in parts)


def is_fault(actual: list[Any], expected: list[Any], output: dict[str, Any]) -> bool:
    wide = {**output, "atol": output.get("atol_of_a_fault", output["atol"])}
    wrong = [n for n in range(len(expected)) if not matches(actual[n], expected[n], wide)]
    bound = output.get("rounding")
    return bool(wrong) and not (bound and is_rounding(actual, expected, wrong, bound))


def is_rounding(actual: list[Any], expected: list[Any], wrong: list[int], bound: Any) -> bool:
    errors = [0 if a == e or (a != a and e != e) else abs(a - e) for a, e in zip(actual, expected)]  # noqa: B905 - for any Python 3
    allowed = values(bound["elements"], {"code": "d"})
    norm = math.sqrt(sum(error * error for error in errors))
    return bool(norm <= bound["norm"] and all(errors[n] <= allowed[n] for n in wrong))


def faults(output: dict[str, Any], layout: str) -> list[str] | None:
    """None if rounding may be the cause, or may hide a fault."""
    if layout != output["layout"]:
        return [f"IREE gave {layout}, the reference is {output['layout']}"]
    actual_file, expected_file = Path(output["actual"]), Path(output["expected"])
    if not actual_file.exists() or actual_file.stat().st_size != expected_file.stat().st_size:
        return [f"{actual_file} is missing, or has the wrong size"]
    most = output.get("atol_beyond_doubt")
    if not (output["by_value"] or most):
        return []
    actual, expected = values(output["actual"], output), values(output["expected"], output)
    if "undefined" in output:
        mask = Path(output["undefined"]).read_bytes()
        actual = [expected[n] if mask[n] else value for n, value in enumerate(actual)]
    judged = range(len(expected) if output["by_value"] else 0)
    wrong = [n for n in judged if not matches(actual[n], expected[n], output)]
    bound = output.get("rounding")
    if wrong and bound and is_rounding(actual, expected, wrong, bound):
        return None if bound["too_wide"] else []
    if not wrong and most:
        tight = {**output, "atol": most, "integer": max(most, output["integer"])}
        return [] if all(map(matches, actual, expected, repeat(tight))) else None
    if wrong and not is_fault(actual, expected, output):
        return None
    examples = [f"  element {n}: {actual[n]}, expected {expected[n]}" for n in wrong[:SHOWN]]
    return [f"{len(wrong)} of {len(expected)} elements differ", *examples] if wrong else []


def main(number: str) -> int:
    outputs = json.loads(Path("expected.json").read_bytes())[int(number)]
    printed = Path(f"set{number}_layouts.txt").read_text(errors="replace")
    layouts = re.findall(r"^result\[\d+\]: hal\.buffer_view\n(\w+)=", printed, re.MULTILINE)
    if len(layouts) != len(outputs):
        print(f"IREE gave {len(layouts)} tensor(s), the reference has {len(outputs)}")
        return 1
    status = 0
    for position, output in enumerate(outputs):
        found = faults(output, re.sub(r"[su]i(\d+)$", r"i\1", layouts[position]))
        if found is None:
            print(
                f"output {output['name']!a} differs, and rounding may be the cause or hide a fault"
            )
            status = status or CANNOT_TELL
        elif found:
            print(f"output {output['name']!a}:", "\n".join(found))
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
