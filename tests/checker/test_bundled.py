"""A reproducer's own judge must decide as the checker does."""

import ml_dtypes
import numpy as np
import pytest

from zoo_checker.errors import SetupError
from zoo_checker.toolchain.tensor_files import layout_text, raw_bytes
from zoo_checker.triage.bundled.compare import faults
from zoo_checker.triage.destination import Destination
from zoo_checker.triage.expected import description
from zoo_checker.verification.compare import compare
from zoo_checker.verification.tolerance import Bounds

NARROW = "bfloat16 float8_e4m3fn float8_e5m2 float8_e5m2fnuz float8_e8m0fnu int4 uint4"
USUAL = "bool int8 uint8 int16 uint32 int64 uint64 float16 float32 float64 complex64 complex128"
DTYPES = [*(getattr(ml_dtypes, name) for name in NARROW.split()), *USUAL.split()]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", [np.dtype(dtype) for dtype in DTYPES], ids=str)
def test_it_agrees_with_the_checker(tmp_path, dtype):
    numbers = np.array([0, 1, 1.05, 2, 7, -1, -1.5, np.nan, np.inf, -np.inf])
    values = (numbers[:7].astype(np.int64) if "int" in dtype.name else numbers).astype(dtype)
    files = {role: str(tmp_path / role) for role in ("actual", "expected")}
    seen = set()
    for bounds in (Bounds(0, 0), Bounds(0.1, 0, 0 if dtype == np.bool_ else 1), Bounds(0, 0.6)):
        for one in values:
            for other in values:
                actual, expected = (
                    np.array([values[1], values[3], v], dtype) for v in (one, other)
                )
                (tmp_path / "actual").write_bytes(raw_bytes(actual))
                (tmp_path / "expected").write_bytes(raw_bytes(expected))
                output = {**files, "by_value": True, **description(expected, bounds)}
                differs = bool(compare(actual, expected, bounds, data_set="", output="").mismatch)
                assert bool(faults(output, layout_text(actual))) == differs, (one, other, bounds)
                seen.add(differs)
    assert seen == {True, False}
    assert faults(output, layout_text(actual[None]))


def test_a_destination_replaces_its_own_files_and_no_others(tmp_path):
    def offer(**files):
        source = tmp_path / f"source {sorted(files.items())}"
        source.mkdir(exist_ok=True)
        for name, text in files.items():
            (source / name).write_text(text)
        Destination(tmp_path / "out").replace_with(source)

    offer(a="1", b="1")
    (tmp_path / "out" / "notes").write_text("mine")
    offer(a="2")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "a",
        "files.sha256",
        "notes",
    ]
    with pytest.raises(SetupError, match="notes is in the way"):
        offer(notes="theirs")
    (tmp_path / "out" / "a").write_text("edited")
    with pytest.raises(SetupError, match="a has been edited"):
        offer(a="3")
    with pytest.raises(SetupError, match="is not empty"):
        Destination(tmp_path).require_free()
